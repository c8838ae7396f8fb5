import type { Command } from 'commander';
import { runStandalone } from '../../../../libs/runtime/run-standalone.ts';
import { tmuxRunnerService } from '../../../tmux-runner/service.ts';
import { CliError } from '../../cli-error.ts';
import { readConfig } from '../../read-config.ts';

export function runRunner(command: Command): Promise<never> {
  const { config, file } = readConfig(command);
  if (!config.redis.url) {
    throw new CliError(2, 'a runner needs the Redis that the other services use: set redis.url or THE_LOOP_REDIS_URL');
  }
  return runStandalone(tmuxRunnerService, file);
}
