import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';

const CLI = fileURLToPath(new URL('../../dist/the-loop.js', import.meta.url));

export const CONFIG = '.the-loop/harness-config.yaml';

/** A folder with these files, in which the built command runs with an emptied environment. */
export function repositoryWith(files: Record<string, string>) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'loop-repo-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  mkdirSync(join(root, '.git'));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: 0o755 });
  }
  const cli = (args: string[], env = {}) =>
    execa(process.execPath, [CLI, ...args], {
      cwd: root,
      env: { PATH: process.env.PATH, ...env },
      extendEnv: false,
      reject: false,
      stdin: 'ignore',
    });
  return { root, cli };
}
