import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { lock } from 'proper-lockfile';
import writeFileAtomic from 'write-file-atomic';
import carryProgram from '../../../libs/machine/carry-program.sh?raw';
import { shellWord } from '../../../libs/text/escape.ts';

/** The build puts every file in one folder, with the libraries built in. */
const BUNDLE = fileURLToPath(new URL('.', import.meta.url));

/** Makes `<folder>/the-loop` work on a machine that has no Node, from a copy of ours. */
export async function publishCommand(folder: string): Promise<void> {
  const releases = join(folder, 'releases');
  await mkdir(releases, { recursive: true });
  // Two runners may share a state root.
  const retries = { retries: 300, minTimeout: 200, maxTimeout: 200 };
  const unlock = await lock(releases, { stale: 5000, retries, onCompromised: () => {} });
  try {
    // Chunks are named after their content, and the entry names them.
    const entry = await readFile(join(BUNDLE, 'the-loop.js'));
    const name = createHash('sha256').update(process.version).update(entry).digest('hex').slice(0, 16);
    const release = join(releases, name);
    const launcher = join(folder, 'the-loop');
    const before = await readFile(launcher, 'utf8').catch(() => '');
    if (!existsSync(release)) await copyRelease(release);
    if (before.includes(release)) return;
    const words = [join(release, 'node', 'run'), join(release, 'the-loop.js')].map(shellWord).join(' ');
    await writeFileAtomic(launcher, `#!/bin/sh\nexec ${words} "$@"\n`, { mode: 0o700 });
    // The release before stays, since an agent's command may be running from it.
    for (const other of await readdir(releases)) {
      if (other !== name && !before.includes(other)) await rm(join(releases, other), { recursive: true });
    }
  } finally {
    await unlock().catch(() => {});
  }
}

async function copyRelease(release: string): Promise<void> {
  const draft = `${release}.draft`;
  await rm(draft, { recursive: true, force: true });
  await cp(BUNDLE, draft, { recursive: true });
  await writeFile(join(draft, 'package.json'), '{ "type": "module" }\n');
  await execa('sh', ['-ec', `${carryProgram}\ncarry_program "$@"`, 'sh', process.execPath, join(draft, 'node')]);
  await rename(draft, release);
}
