import type { Command } from 'commander';
import { type Status, statusSchema, summarizeStatus } from '../../../../libs/api/status.ts';
import { readAdminToken } from '../../../../libs/runtime/admin-token.ts';
import { adminUrl } from '../../../../libs/runtime/admin-url.ts';
import { errorText } from '../../../../libs/runtime/error-text.ts';
import { apiClient } from '../../api-client.ts';
import { askDaemon } from '../../daemon/control-socket.ts';
import { printJson, printTable } from '../../output/print.ts';
import { configOfRunning } from './running-config.ts';

const API_TIMEOUT_MS = 8000;

export async function showStatus({ format }: { format: string }, command: Command): Promise<void> {
  const config = await configOfRunning(command);
  const api = apiClient(
    process.env.THE_LOOP_API_URL || adminUrl(config),
    readAdminToken(config, process.env),
    API_TIMEOUT_MS,
  );
  // The API sees every service wherever it runs. The daemon can still answer when Redis or the API cannot.
  const status = await api
    .get('/status', {}, statusSchema)
    .catch(
      async (error: unknown) => (await askDaemon(config, 'status')) ?? summarizeStatus(config, [], [errorText(error)]),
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
