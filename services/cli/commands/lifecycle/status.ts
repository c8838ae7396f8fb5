import type { Command } from 'commander';
import { type Status, statusSchema, summarizeStatus } from '../../../../libs/api/status.ts';
import { errorText } from '../../../../libs/runtime/error-text.ts';
import { adminClient, findInstallation } from '../../api-client.ts';
import { askDaemon } from '../../daemon/control-socket.ts';
import { stopPrivateRedis } from '../../daemon/private-redis.ts';
import { printJson, printTable } from '../../output/print.ts';
import { readConfig } from '../../read-config.ts';

const API_TIMEOUT_MS = 8000;

export async function showStatus({ format }: { format: string }, command: Command): Promise<void> {
  const installation = await findInstallation(command);
  // The API sees every service wherever it runs. The daemon can still answer when Redis or the API cannot.
  const status = await adminClient(installation, API_TIMEOUT_MS)
    .get('/status', {}, statusSchema)
    .catch(
      async (error: unknown) => (await askDaemon(installation, 'status')) ?? nothingRuns(command, [errorText(error)]),
    );
  if (format === 'json') printJson(status);
  else printStatus(status, 'running');
  process.exitCode = status.ok ? 0 : 1;
}

export function printStatus({ services, warnings }: Status, wordForRunning: string): void {
  printTable(
    services.map(({ name, state, detail }) => [name, state === 'running' ? wordForRunning : state, detail ?? '']),
  );
  for (const warning of warnings) console.error(`note: ${warning}`);
}

export async function stop(command: Command): Promise<void> {
  const installation = await findInstallation(command);
  const { services } = (await askDaemon(installation, 'stop')) ?? nothingRuns(command, []);
  // A daemon that was killed leaves its Redis running.
  await stopPrivateRedis(installation);
  printTable(
    services.map(({ name, state }) => [name, state === 'running' || state === 'unhealthy' ? 'stopped' : 'not-running']),
  );
}

function nothingRuns(command: Command, warnings: string[]): Status {
  return summarizeStatus(readConfig(command).config, [], warnings);
}
