import type { Command } from 'commander';
import { type LoadedConfig, loadConfig } from '../../libs/config/load-config.ts';
import { configPathOf } from './commands/options.ts';

export function readConfig(command: Command): LoadedConfig {
  return loadConfig({ path: configPathOf(command), env: process.env, cwd: process.cwd() });
}
