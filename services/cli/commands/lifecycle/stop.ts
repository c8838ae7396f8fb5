import type { Command } from 'commander';
import { summarizeStatus } from '../../../../libs/api/status.ts';
import { askDaemon } from '../../daemon/control-socket.ts';
import { stopPrivateRedis } from '../../daemon/private-redis.ts';
import { printTable } from '../../output/print.ts';
import { configOfRunning } from './running-config.ts';

export async function stop(command: Command): Promise<void> {
  const config = await configOfRunning(command);
  const { services } = (await askDaemon(config, 'stop')) ?? summarizeStatus(config, [], []);
  // A daemon that was killed leaves its Redis running.
  await stopPrivateRedis(config);
  printTable(
    services.map(({ name, state }) => [name, state === 'running' || state === 'unhealthy' ? 'stopped' : 'not-running']),
  );
}
