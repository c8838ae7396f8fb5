import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, readdir, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { AgentFolder } from '../../../../libs/sandbox/agent-files.ts';
import { exists, jsonOf, unlessMissing } from '../directories.ts';
import type { Job } from '../job.ts';
import type { Mirror } from '../mirror.ts';
import { digest, FOLDERS } from '../workspace.ts';

// As much of Git LFS's server as a fetch and a push need. An upload waits here until its push has been judged.

const OID = /^[\da-f]{64}$/;
const batchSchema = z.object({
  operation: z.enum(['download', 'upload']),
  objects: z.array(z.object({ oid: z.string().regex(OID), size: z.int().min(0) })).max(10_000),
});

const fileIn = (objects: string, oid: string): string => join(objects, oid.slice(0, 2), oid.slice(2, 4), oid);

function uploadsOf({ workspace, request }: Job): string {
  return join(workspace.root, FOLDERS.incoming, `lfs-${digest(request.ref)}`);
}

/** Tells the client where to get or put each object. Undefined for what is no batch request. */
export async function answerBatch(mirror: Mirror, url: string, bodyFile: string): Promise<string | undefined> {
  const batch = await jsonOf(bodyFile, batchSchema);
  if (!batch) return undefined;
  const { operation, objects } = batch;
  const answers = objects.map(async ({ oid, size }) => {
    const isOnRemote = operation === 'upload' && (await exists(fileIn(join(mirror.gitDir, 'lfs', 'objects'), oid)));
    const actions = { [operation]: { href: `${url}/info/lfs/objects/${oid}/${size}` } };
    return { oid, size, authenticated: true, ...(!isOnRemote && { actions }) };
  });
  return JSON.stringify({ transfer: 'basic', objects: await Promise.all(answers) });
}

/** Writes the object to `output`. The mirror fetches it if need be. */
export async function readLargeFile(
  { git, remote }: Job,
  mirror: Mirror,
  { oid, size, output }: { oid: string; size: string; output: string },
): Promise<void> {
  const input = `${output}.pointer`;
  await writeFile(input, `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${size}\n`);
  await git.online(mirror, ['lfs', 'smudge'], remote, { input, output });
}

export async function keepUpload(job: Job, oid: string, file: string): Promise<'kept' | 'wrong-content'> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  if (hash.digest('hex') !== oid) return 'wrong-content';
  const target = fileIn(uploadsOf(job), oid);
  await mkdir(dirname(target), { recursive: true });
  await rename(file, target);
  return 'kept';
}

/** For a push that we make ourselves: takes these objects from the checkout, as far as it has them. */
export async function takeUploads(job: Job, path: string, scratch: string, oids: readonly string[]): Promise<void> {
  const checkout = new AgentFolder(path);
  for (const oid of new Set(oids)) {
    const file = fileIn(join('.git', 'lfs', 'objects'), oid);
    if (!checkout.stat(file)) continue;
    new AgentFolder(scratch).copy(checkout, file, oid);
    await keepUpload(job, oid, join(scratch, oid));
  }
}

export async function sendLargeFiles(job: Job, repository: { gitDir: string }): Promise<void> {
  const names = (await unlessMissing(readdir(uploadsOf(job), { recursive: true }))) ?? [];
  const oids = names.map((name) => basename(name)).filter((name) => OID.test(name));
  if (oids.length === 0) return;
  await mkdir(join(repository.gitDir, 'lfs'));
  await rename(uploadsOf(job), join(repository.gitDir, 'lfs', 'objects'));
  while (oids.length > 0) {
    await job.git.online(repository, ['lfs', 'push', '--object-id', 'origin', ...oids.splice(0, 500)], job.remote);
  }
}
