import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';

/** The last release that stored format 1. */
const RELEASE = 'c3536bf';
const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Returns the path of its command. */
export async function buildRelease(): Promise<string> {
  const folder = join(ROOT, '.cache', 'releases', RELEASE);
  if (!existsSync(folder)) {
    const draft = `${folder}.new`;
    rmSync(draft, { recursive: true, force: true });
    mkdirSync(draft, { recursive: true });
    await execa('git', ['archive', RELEASE], { cwd: ROOT, buffer: false }).pipe('tar', ['-x', '-C', draft]);
    await execa('npm', ['ci', '--include=dev', '--no-audit', '--no-fund'], { cwd: draft });
    renameSync(draft, folder);
  }
  return join(folder, 'dist', 'the-loop.js');
}
