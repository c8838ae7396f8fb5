import { BlockList, isIP } from 'node:net';
import { z } from 'zod';
import { count, filePath, hostName, port, positive, section, whenValid } from '../field-types.ts';

const currentVersion = '0.5.0';

function isOlder(version: string): boolean {
  const [major, minor = 0] = version.split('.').map(Number);
  return major === 0 && minor < 5;
}

export const versionSchema = z
  .string()
  .regex(/^\d+(\.\d+){0,2}$/, `must look like ${currentVersion}.`)
  .refine(
    (version) => !isOlder(version),
    `is older than ${currentVersion}. Move webhooks.ghWebhook.routing to the top-level routing, remove ghBinary, ` +
      `polling.stateFile and integrations.slack, then set it to ${currentVersion}.`,
  )
  .prefault(currentVersion)
  .describe('Format of this file. An older one is refused.');

export const stateSchema = section('Where state is kept.', {
  root: filePath.default('.the-loop').describe('Folder for what the-loop stores.'),
});

export const redisUrl = z
  .string()
  .trim()
  .refine(
    (url) => url === '' || (/^(rediss?|unix):\/\/./.test(url) && URL.canParse(url)),
    'must be a redis://, rediss:// or unix:// URL, with any symbols in its password percent-encoded.',
  )
  .transform((url) => url || undefined);

export const redisSchema = section('The Redis that holds queues and records.', {
  url: redisUrl
    .optional()
    .describe(
      'A `redis://`, `rediss://` or `unix://` URL. Unset: `start` runs a private Redis under `state.root`. `THE_LOOP_REDIS_URL` overrides it.',
    ),
});

export const runnerName = z.string().regex(/^[a-z0-9-]+$/, 'must be lower-case letters, digits and hyphens.');

export const runnerSchema = section('The runner on this machine.', {
  name: runnerName.default('default').describe("Name of this machine's runner. `THE_LOOP_RUNNER_NAME` overrides it."),
});

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

function isLoopback(host: string): boolean {
  const family = isIP(host);
  return family === 0 ? host.toLowerCase() === 'localhost' : loopback.check(host, family === 6 ? 'ipv6' : 'ipv4');
}

export const serviceSchema = section('The admin API.', {
  enabled: z.boolean().default(true).describe('Serve the admin API.'),
  host: hostName.default('127.0.0.1').describe('Address to listen on.'),
  port: port.default(4114).describe('Port to listen on.'),
  exposed: z.boolean().default(false).describe('Must be true for a `host` that is not loopback.'),
}).refine(({ host, exposed }) => exposed || isLoopback(host), {
  path: ['host'],
  error: 'is not loopback, so other machines could reach the admin API. Set service.exposed: true to allow that.',
  when: whenValid('host', 'exposed'),
});

export const eventLogSchema = section('The audit log.', {
  enabled: z.boolean().default(true).describe('Write the event log.'),
  path: filePath.default('').describe('The log file. Empty: `<state.root>/logs/events.jsonl`.'),
  maxBytes: count.default(64 * 1024 * 1024).describe('The size at which the file is rotated.'),
  keepFiles: count.default(8).describe('How many rotated files are kept.'),
});

const limits = {
  costUsd: positive.optional().describe('Dollars, as the harness reports them. Codex reports none.'),
  tokens: count.optional().describe('Tokens of every kind, cached ones included.'),
  turns: count.optional().describe('Deliveries that give the agent something to do.'),
};

export const budgetsSchema = section('Limits that pause a work item.', {
  perItem: section('Limits for one work item, over its whole life.', limits),
  perItemPerDay: section('Limits for one work item in a UTC day.', limits),
  perRepositoryPerDay: section("Limits for each repository's work items together in a UTC day.", limits),
  perDay: section('Limits for all work items together in a UTC day.', limits),
});

const DAY_SECONDS = 86_400;

export const retentionSchema = section('When old state goes.', {
  closedSeconds: positive
    .default(7 * DAY_SECONDS)
    .describe("How long a closed session's dead pane and clean checkout are kept."),
  dedupeSeconds: positive
    .default(30 * DAY_SECONDS)
    .describe('How long an event is remembered. One from before the forgotten ones is refused.'),
  usageDays: count.default(400).describe('How long daily usage figures are kept.'),
});
