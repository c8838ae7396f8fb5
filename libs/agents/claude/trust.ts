import { mkdir, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { lock } from 'proper-lockfile';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';

const configSchema = z.looseObject({ projects: z.record(z.string(), z.looseObject({})).optional() });
type ClaudeConfig = z.infer<typeof configSchema>;

const ROUNDS = 3;

/** Spawns in this process take turns, so that they do not all poll for the lock. */
let lastWrite: Promise<unknown> = Promise.resolve();

/** Pre-answers Claude Code's trust dialog for these directories, changing nothing else in its config. */
export function trustInClaudeConfig(file: string, directories: readonly string[], cwd: string): Promise<void> {
  const write = lastWrite.then(async () => {
    // Claude Code writes without the lock if it has to wait, so each write is checked by reading again.
    for (let round = 0; withTrust(await readConfig(file), directories, cwd); round++) {
      if (round === ROUNDS) throw new Error(`${file} keeps being overwritten`);
      await writeLocked(file, directories, cwd);
    }
  });
  lastWrite = write.catch(() => {});
  return write;
}

async function writeLocked(file: string, directories: readonly string[], cwd: string): Promise<void> {
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  // `<file>.lock` is the directory that Claude Code itself takes.
  const retries = { retries: 130, minTimeout: 20, maxTimeout: 100 };
  const release = await lock(file, { realpath: false, retries, onCompromised: () => {} });
  try {
    const before = await readConfig(file);
    const after = withTrust(before, directories, cwd);
    // An existing file keeps its mode, and a symlink is followed.
    if (after) await writeFileAtomic(file, `${JSON.stringify(after, null, 2)}\n`, before ? {} : { mode: 0o600 });
  } finally {
    await release().catch(() => {});
  }
}

async function readConfig(file: string): Promise<ClaudeConfig | undefined> {
  const text = await readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  if (text === undefined) return undefined;
  try {
    const parsed: unknown = JSON.parse(text);
    configSchema.parse(parsed);
    // Zod's copy would reorder the keys.
    return parsed as ClaudeConfig;
  } catch {
    throw new Error(`${file} is not a JSON object of the expected shape, and was left alone; mend or remove it`);
  }
}

/** Undefined when the config is already right. */
export function withTrust(
  config: ClaudeConfig | undefined,
  directories: readonly string[],
  cwd: string,
): ClaudeConfig | undefined {
  const projects = { ...config?.projects };
  let changed = false;
  for (const directory of directories) {
    const flags = ['hasTrustDialogAccepted', ...(directory === cwd ? ['hasCompletedProjectOnboarding'] : [])];
    for (const flag of flags.filter((name) => projects[directory]?.[name] !== true)) {
      projects[directory] = { ...projects[directory], [flag]: true };
      changed = true;
    }
  }
  return changed ? { ...config, projects } : undefined;
}
