import { mkdtemp, readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { ChangedFile } from '../../../libs/process/content.ts';
import type { SpecFolder } from '../../../libs/process/gate/evaluate.ts';
import { KNOWN_FILES } from '../../../libs/process/gate/read-spec-folder.ts';
import { decodeText } from '../../../libs/text/decode.ts';
import { deleteTree } from './directories.ts';
import type { Job } from './job.ts';
import type { Mirror } from './mirror.ts';
import { ownFolder } from './workspace.ts';

// What commits hold, read in the mirror. That has only what the remote has, and no agent can write there.

export interface Reader {
  job: Job;
  mirror: Mirror;
}

interface Entry {
  path: string;
  mode: string;
  id: string;
  size: number;
}

const MOST_BYTES = 2 ** 20;

export async function withScratch<Result>(
  { workspace }: Job,
  use: (folder: string) => Promise<Result>,
): Promise<Result> {
  const folder = await mkdtemp(join(await ownFolder(workspace, 'incoming'), 'process-'));
  return use(folder).finally(() => deleteTree(workspace.machine, folder));
}

export async function filesChanged({ job, mirror }: Reader, from: string, to: string): Promise<ChangedFile[]> {
  const raw = await job.git.run(mirror, [
    'diff-tree',
    '-r',
    '-z',
    '--no-renames',
    '--no-abbrev',
    '--ignore-submodules=none',
    from,
    to,
  ]);
  return [...raw.matchAll(/([^\0]+)\0([^\0]+)\0/g)].map(([, versions = '', path = '']) => ({ path, versions }));
}

/** `paths` are pathspecs. With `output`, the patch goes to that file. */
export function diffOf(
  { job, mirror }: Reader,
  range: [string, string],
  paths: string[],
  more: { flags?: string[]; output?: string } = {},
): Promise<string> {
  const flags = ['--no-ext-diff', '--no-textconv', '--no-color', '--ignore-submodules=none', ...(more.flags ?? [])];
  return job.git.run(mirror, ['diff', ...flags, ...range, '--', ...paths], { output: more.output });
}

export async function listFiles({ job, mirror }: Reader, commit: string, paths: string[] = []): Promise<Entry[]> {
  const raw = await job.git.run(mirror, ['ls-tree', '-r', '-l', '-z', commit, '--', ...paths]);
  return [...raw.matchAll(/(\d+) \w+ (\w+) +([\d-]+)\t([^\0]+)\0/g)].map(([, mode = '', id = '', size, path = '']) => ({
    mode,
    id,
    size: Number(size),
    path,
  }));
}

export async function readText({ job, mirror }: Reader, { id, mode, size }: Entry): Promise<string | Error> {
  // The id keeps two such files apart.
  if (!mode.startsWith('100') || size > MOST_BYTES) return new Error(`it is not a plain file of under 1 MiB (${id})`);
  return withScratch(job, async (folder) => {
    const output = join(folder, 'file');
    await job.git.run(mirror, ['cat-file', 'blob', id], { output });
    return decodeText(await readFile(output));
  });
}

export async function specFolderAt(reader: Reader, commit: string, path: string): Promise<SpecFolder> {
  const entries = await listFiles(
    reader,
    commit,
    [...KNOWN_FILES].map((name) => posix.join(path, name)),
  );
  const known = entries.filter((entry) => posix.dirname(entry.path) === path);
  const files = await Promise.all(
    known.map(async (entry) => [posix.basename(entry.path), await readText(reader, entry)] as const),
  );
  return { path, files: new Map(files) };
}
