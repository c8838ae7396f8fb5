import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ConfigError } from '../../libs/config/config-error.ts';
import { loadConfig } from '../../libs/config/load-config.ts';

/** A folder holding these files, removed when the test ends. */
export function folderWith(files) {
  const folder = mkdtempSync(join(tmpdir(), 'the-loop-config-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export function load(content, { env = {}, files = {} } = {}) {
  const base = folderWith({ 'c.yaml': content, ...files });
  return { base, ...loadConfig({ path: join(base, 'c.yaml'), env: { HOME: '/home/operator', ...env }, cwd: '/' }) };
}

/** The lines of the ConfigError, without the folder of the file. */
export function problemsOf(content, options = {}) {
  try {
    load(content, options);
    return [];
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.message.split('\n').map((line) => line.replace(/^\S*\/(?=c\.yaml)/, ''));
  }
}
