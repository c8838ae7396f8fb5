import type { Command } from 'commander';
import { type LoadedConfig, loadConfig } from '../../libs/config/load-config.ts';
import { configLookupOf } from './commands/options.ts';

export function readConfig(command: Command): LoadedConfig {
  return loadConfig(configLookupOf(command));
}
