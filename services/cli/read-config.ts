import type { Command } from 'commander';
import { ConfigError } from '../../libs/config/config-error.ts';
import { type LoadedConfig, loadConfig } from '../../libs/config/load-config.ts';
import { CliError } from './cli-error.ts';
import { configPathOf } from './commands/options.ts';

export function readConfig(command: Command): LoadedConfig {
  try {
    return loadConfig({ path: configPathOf(command), env: process.env, cwd: process.cwd() });
  } catch (error) {
    throw error instanceof ConfigError ? new CliError(2, error.message) : error;
  }
}
