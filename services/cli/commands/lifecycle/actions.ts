import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { z } from 'zod';
import { type Status, statusSchema, summarizeStatus } from '../../../../libs/api/status.ts';
import type { LoadedConfig } from '../../../../libs/config/load-config.ts';
import { metricsToken, readAdminToken, tokenOfEnvironment } from '../../../../libs/runtime/admin-token.ts';
import { fullDisks } from '../../../../libs/runtime/disk.ts';
import type { Installation } from '../../../../libs/runtime/installation.ts';
import { statePaths } from '../../../../libs/runtime/state-paths.ts';
import { withStoredSecrets } from '../../../../libs/runtime/stored-secrets.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { adminClient, connectApi, findInstallation } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { askDaemon, launchDaemon } from '../../daemon/control-socket.ts';
import { stopPrivateRedis } from '../../daemon/private-redis.ts';
import { printJson, printTable } from '../../output/print.ts';
import { readConfig } from '../../read-config.ts';
import { refuseBesideCompose } from '../setup/compose/stack.ts';
import { configGaps, webhooksWithoutSecret } from './config-gaps.ts';

const RECOVERY_WAIT_MS = 10_000;

export async function start(command: Command): Promise<void> {
  const loaded = readConfig(command);
  await refuseBesideCompose(loaded, 'up -d --wait');
  await startDaemon(loaded).catch((error: unknown) => {
    const disks = fullDisks(loaded.config);
    throw disks.length > 0 ? new CliError(1, [...disks, errorText(error)].join('; ')) : error;
  });
}

async function startDaemon(loaded: LoadedConfig): Promise<void> {
  const { config } = loaded;
  let status = await askDaemon(config, 'status');
  let word = 'already-running';
  if (!status) {
    requireWebhookSecret(loaded);
    const report = await launchDaemon(loaded, 'as-configured');
    if (report.outcome === 'failed') throw new CliError(1, `failed to start: ${report.error}`);
    if (report.outcome === 'ready') word = 'started';
  }
  status = await untilHealthy(loaded);
  printStatus(withDisks(status, config), word);
  for (const { problem, fix } of configGaps(config)) console.error(`note: ${problem}; ${fix}`);
  process.exitCode = status.ok ? 0 : 1;
}

export async function restart(command: Command): Promise<void> {
  await refuseBesideCompose(readConfig(command), 'restart');
  // Checked first, so that a shell without the secret does not take a working daemon down.
  requireWebhookSecret(readConfig(command));
  await stop(command);
  await start(command);
}

function requireWebhookSecret({ config }: LoadedConfig): void {
  const lacking = webhooksWithoutSecret(config, withStoredSecrets(config, process.env));
  if (lacking.length === 0) return;
  printTable(lacking.map(({ name, secretEnv }) => [name, 'misconfigured', `${secretEnv} is not set`]));
  const fixes = lacking.map(({ secretEnv, section }) => `set ${secretEnv} or turn ${section}.enabled off`);
  throw new CliError(1, `nothing was started or stopped: unsigned webhooks are refused, so ${fixes.join(', and ')}`);
}

/** A running daemon revives its own Redis, which takes a moment. */
async function untilHealthy({ config }: LoadedConfig): Promise<Status> {
  const deadline = Date.now() + RECOVERY_WAIT_MS;
  for (;;) {
    const status = await askDaemon(config, 'status');
    if (status && (status.ok || Date.now() > deadline)) return status;
    if (Date.now() > deadline)
      throw new CliError(1, `it stopped again; see ${statePaths(config.state.root).daemonLog}`);
    await sleep(100);
  }
}

const API_TIMEOUT_MS = 8000;

export async function showStatus({ format }: { format: string }, command: Command): Promise<void> {
  const installation = await findInstallation(command);
  // The API sees every service wherever it runs. The daemon can still answer when Redis or the API cannot.
  const answer = await adminClient(installation, API_TIMEOUT_MS)
    .get('/status', {}, statusSchema)
    .catch(
      async (error: unknown) => (await askDaemon(installation, 'status')) ?? nothingRuns(command, [errorText(error)]),
    );
  const status = withDisks(answer, installation);
  if (format === 'json') printJson(status);
  else printStatus(status, 'running');
  process.exitCode = status.ok ? 0 : 1;
}

/** A full disk may be the very reason that no service can tell of it. */
function withDisks(status: Status, installation: Installation): Status {
  return { ...status, warnings: [...new Set([...status.warnings, ...fullDisks(installation)])] };
}

function printStatus({ services, warnings }: Status, wordForRunning: string): void {
  printTable(
    services.map(({ name, state, detail }) => [name, state === 'running' ? wordForRunning : state, detail ?? '']),
  );
  for (const warning of warnings) console.error(`note: ${warning}`);
}

export async function stop(command: Command): Promise<void> {
  const installation = await findInstallation(command);
  await refuseBesideCompose({ config: installation }, 'stop');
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

// Both print the token alone on stdout, for `$(the-loop token show)`.

export async function showToken({ metrics }: { metrics?: boolean }, command: Command): Promise<void> {
  if (process.env.THE_LOOP_SESSION_TOKEN) throw new CliError(1, "the admin token is not shown in an agent's session");
  const token = readAdminToken(await findInstallation(command), process.env);
  if (!token)
    throw new CliError(
      1,
      'there is no admin token here. `the-loop start` generates one, unless THE_LOOP_ADMIN_TOKEN is set where it runs.',
    );
  console.log(metrics ? metricsToken(token) : token);
  if (tokenOfEnvironment(process.env)) console.error('This token comes from THE_LOOP_ADMIN_TOKEN.');
}

export async function rotateToken(command: Command): Promise<void> {
  const { token } = await connectApi(command).post('/token/rotate', {}, z.object({ token: z.string() }));
  console.log(token);
  console.error('The old token no longer works, and every browser is signed out.');
  if (tokenOfEnvironment(process.env))
    console.error('THE_LOOP_ADMIN_TOKEN still holds the old one: change or unset it.');
}
