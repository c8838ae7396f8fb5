import { z } from 'zod';
import { budgetsSchema } from './sections/budgets.ts';
import { eventLogSchema } from './sections/event-log.ts';
import { integrationsSchema } from './sections/integrations.ts';
import { notificationsSchema } from './sections/notifications.ts';
import { pollingSchema } from './sections/polling.ts';
import { redisSchema } from './sections/redis.ts';
import { retentionSchema } from './sections/retention.ts';
import { routingSchema } from './sections/routing/routing.ts';
import { runnerSchema } from './sections/runner.ts';
import { serviceSchema } from './sections/service.ts';
import { stateSchema } from './sections/state.ts';
import { versionSchema } from './sections/version.ts';
import { webhooksSchema } from './sections/webhooks.ts';

/** `cli-config.yaml`. Parsing fills in defaults; only `loadConfig` makes paths absolute and derives the empty ones. */
export const configSchema = z.strictObject({
  version: versionSchema,
  state: stateSchema.prefault({}).describe('Where state is kept.'),
  redis: redisSchema.prefault({}).describe('The Redis that holds queues and records.'),
  runner: runnerSchema.prefault({}).describe('The runner on this host.'),
  webhooks: webhooksSchema.prefault({}).describe('Events that GitHub sends to us.'),
  polling: pollingSchema.prefault({}).describe('Events that we fetch from GitHub.'),
  routing: routingSchema.prefault({}).describe('Who is obeyed, and how messages reach agents.'),
  budgets: budgetsSchema.prefault({}).describe('Limits that pause a work item.'),
  retention: retentionSchema.prefault({}).describe('When old state goes.'),
  eventLog: eventLogSchema.prefault({}).describe('The audit log.'),
  integrations: integrationsSchema.prefault({}).describe('Outside services.'),
  service: serviceSchema.prefault({}).describe('The admin API.'),
  notifications: notificationsSchema.prefault({}).describe('Who is told about what.'),
});

export type Config = z.output<typeof configSchema>;
