import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { acceptConfig, configIn, forgetConfig } from '../../../../libs/config/trust.ts';
import { CliError } from '../../cli-error.ts';
import { configPathOf } from '../options.ts';

export function trust({ undo }: { undo?: boolean }, command: Command): void {
  const file = resolve(configPathOf(command) || configIn(process.cwd()));
  if (!existsSync(file)) throw new CliError(2, `there is no ${file}`);
  if (undo) {
    forgetConfig(file, process.env);
    console.log(`${file} is no longer used, unless --config names it`);
    return;
  }
  acceptConfig(file, process.env, 'read');
  console.log(`${file} is trusted as it stands; after a change, run this again`);
}
