import { z } from 'zod';
import { whenValid } from './field-types.ts';
import * as installation from './sections/installation.ts';
import { integrationsSchema, notificationsSchema } from './sections/integrations.ts';
import { checkEntries, repositoriesSchema } from './sections/repositories.ts';
import { routingSchema } from './sections/routing/routing.ts';
import { pollingSchema, webhooksSchema } from './sections/webhooks.ts';

const sections = z.strictObject({
  version: installation.versionSchema,
  state: installation.stateSchema,
  redis: installation.redisSchema,
  runner: installation.runnerSchema,
  webhooks: webhooksSchema,
  polling: pollingSchema,
  routing: routingSchema.prefault({}).describe('Who is obeyed, and how messages reach agents.'),
  budgets: installation.budgetsSchema,
  repositories: repositoriesSchema,
  retention: installation.retentionSchema,
  eventLog: installation.eventLogSchema,
  integrations: integrationsSchema,
  service: installation.serviceSchema,
  notifications: notificationsSchema,
});

export type Config = z.output<typeof sections>;

function checkGiteaHasAddress({ integrations, webhooks, polling }: Config, context: z.RefinementCtx): void {
  if (integrations.gitea.baseUrl) return;
  const message = 'needs integrations.gitea.baseUrl, the address of the Gitea site.';
  if (webhooks.giteaWebhook.enabled) context.addIssue({ code: 'custom', path: ['webhooks', 'giteaWebhook'], message });
  for (const [index, { provider }] of polling.sources.entries())
    if (provider === 'gitea') context.addIssue({ code: 'custom', path: ['polling', 'sources', index], message });
}

/** `cli-config.yaml`. Parsing fills in defaults; only `loadConfig` makes paths absolute and derives the empty ones. */
export const configSchema = sections
  .superRefine(checkGiteaHasAddress, { when: whenValid('integrations', 'webhooks', 'polling') })
  .superRefine(checkEntries, { when: whenValid('routing', 'repositories') });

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
  'routing.workspace.defaultHost': "a repository's host comes from its platform's `baseUrl`",
  'service.autoStart': 'only `the-loop start` starts the services',
  'service.cors': 'the admin API takes no cross-origin requests',
  'service.hostIngresses': '`the-loop start` runs every enabled service',
  'service.mcp': 'the MCP endpoint is not offered',
  'service.stream': 'the event stream is not offered',
  'webhooks.ghWebhook.pidfile': 'the receiver has no pid file of its own',
};
