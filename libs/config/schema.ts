import { z } from 'zod';
import { whenValid } from './field-types.ts';
import {
  eventLogSchema,
  redisSchema,
  runnerSchema,
  serviceSchema,
  stateSchema,
  versionSchema,
} from './sections/installation.ts';
import { integrationsSchema } from './sections/integrations.ts';
import { budgetsSchema, retentionSchema } from './sections/limits.ts';
import { notificationsSchema } from './sections/notifications.ts';
import { pollingSchema } from './sections/polling.ts';
import { routingSchema } from './sections/routing/routing.ts';
import { webhooksSchema } from './sections/webhooks.ts';

const sections = z.strictObject({
  version: versionSchema,
  state: stateSchema.prefault({}).describe('Where state is kept.'),
  redis: redisSchema.prefault({}).describe('The Redis that holds queues and records.'),
  runner: runnerSchema.prefault({}).describe('The runner on this machine.'),
  webhooks: webhooksSchema.prefault({}).describe('Events that GitHub or Gitea sends to us.'),
  polling: pollingSchema.prefault({}).describe('Events that we fetch.'),
  routing: routingSchema.prefault({}).describe('Who is obeyed, and how messages reach agents.'),
  budgets: budgetsSchema.prefault({}).describe('Limits that pause a work item.'),
  retention: retentionSchema.prefault({}).describe('When old state goes.'),
  eventLog: eventLogSchema.prefault({}).describe('The audit log.'),
  integrations: integrationsSchema.prefault({}).describe('Outside services.'),
  service: serviceSchema.prefault({}).describe('The admin API.'),
  notifications: notificationsSchema.prefault({}).describe('Who is told about what.'),
});

function checkGiteaHasAddress(
  { integrations, webhooks, polling }: z.output<typeof sections>,
  context: z.RefinementCtx,
): void {
  if (integrations.gitea.baseUrl) return;
  const message = 'needs integrations.gitea.baseUrl, the address of the Gitea site.';
  const paths = [
    ...(webhooks.giteaWebhook.enabled ? [['webhooks', 'giteaWebhook']] : []),
    ...polling.sources.flatMap(({ provider }, index) => (provider === 'gitea' ? [['polling', 'sources', index]] : [])),
  ];
  for (const path of paths) context.addIssue({ code: 'custom', path, message });
}

/** `cli-config.yaml`. Parsing fills in defaults; only `loadConfig` makes paths absolute and derives the empty ones. */
export const configSchema = sections.superRefine(checkGiteaHasAddress, {
  when: whenValid('integrations', 'webhooks', 'polling'),
});

export type Config = z.output<typeof configSchema>;

const noGh = 'GitHub is always reached through its API, with a token';

/** Keys of the Python tool that the schema lacks. Each is accepted, with a note that gives this reason. */
export const pythonKeys = {
  channels: 'Slack channels are not offered',
  collaborators: 'a list of collaborators is not used',
  selfDiagnosis: 'self-diagnosis is not offered',
  standingSessions: 'sessions without a ticket are not offered',
  'integrations.github.cli': noGh,
  'integrations.github.transport': noGh,
  'integrations.jira': 'Jira is not offered',
  'notifications.events.event-dropped-unauthorized': 'it is not offered, since anyone could flood the channel',
  'routing.dedupCacheSize': 'duplicates are tracked in Redis',
  'routing.graph.repoHooks': 'Python hooks from a repository are not run',
  'routing.harnessPlugins': 'no agent plugin is installed',
  'routing.registryDir': 'session records are kept in Redis',
  'routing.runner': 'agents always run in tmux',
  'routing.tmux.sessionPerPr': 'a linked pull request shares the session of its issue',
  'routing.webTerminal': 'the web terminal is not offered',
  'service.autoStart': 'only `the-loop start` starts the services',
  'service.cors': 'the admin API takes no cross-origin requests',
  'service.hostIngresses': '`the-loop start` runs every enabled service',
  'service.mcp': 'the MCP endpoint is not offered',
  'service.stream': 'the event stream is not offered',
  'webhooks.ghWebhook.pidfile': 'the receiver has no pid file of its own',
};
