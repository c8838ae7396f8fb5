import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Command } from 'commander';
import { findRepoRoot } from '../../../../../libs/repo-config/find-root.ts';
import { HARNESS_CONFIG_PATH } from '../../../../../libs/repo-config/schema.ts';
import starter from '../../../../../libs/repo-config/starter.yaml?raw';
import { errorText } from '../../../../../libs/runtime/error-text.ts';
import { CliError } from '../../../cli-error.ts';

/** Adds the harness config to the repository around the working directory. An existing one is never replaced. */
export async function initRepo(_command: Command): Promise<void> {
  const file = join(findRepoRoot(process.cwd()), HARNESS_CONFIG_PATH);
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, starter, { flag: 'wx' });
    console.log(`Wrote ${file}.\nOnce it is on the default branch, new work items here walk the spec process.`);
  } catch (error) {
    const { code, path } = error as NodeJS.ErrnoException;
    if (code !== 'EEXIST' || path !== file) throw new CliError(1, `cannot write ${file}: ${errorText(error)}`);
    console.log(`${file} already exists, and was left alone.`);
  }
}
