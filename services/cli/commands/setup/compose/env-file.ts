import { existsSync, readFileSync } from 'node:fs';
import { parseEnv } from 'node:util';
import writeFileAtomic from 'write-file-atomic';
import { CliError } from '../../../cli-error.ts';

const HEADING = '# Written by `the-loop init --compose`, which keeps the secrets and any lines that you add.\n';

export function readEnvFile(path: string): NodeJS.Dict<string> {
  return existsSync(path) ? (parseEnv(readFileSync(path, 'utf8')) as NodeJS.Dict<string>) : {};
}

/** Sets these variables for Compose, and leaves every other line as it is. */
export async function updateEnvFile(path: string, variables: Record<string, string | number>): Promise<void> {
  let text = existsSync(path) ? readFileSync(path, 'utf8').replace(/\n?$/, '\n') : HEADING;
  for (const [name, value] of Object.entries(variables)) {
    // Between single quotes Compose expands nothing, but its versions disagree about these.
    if (/['\\\r\n]/.test(String(value))) {
      throw new CliError(2, `${name} cannot go in ${path}: it holds a single quote, a backslash or a line break`);
    }
    const line = `${name}='${value}'`;
    const existing = new RegExp(`^(export +)?${name}=.*$`, 'gm');
    text = existing.test(text) ? text.replace(existing, () => line) : `${text}${line}\n`;
  }
  await writeFileAtomic(path, text, { mode: 0o600 });
}
