import { z } from 'zod';
import {
  count,
  hostName,
  labelName,
  nonEmptyText,
  periodSeconds,
  port,
  seconds,
  section,
  variableName,
} from '../field-types.ts';
import { nearMiss } from '../near-miss.ts';

export const defaultSecretVariable = 'THE_LOOP_GH_WEBHOOK_SECRET';

export const handledEvents: readonly string[] = [
  'issues',
  'issue_comment',
  'pull_request',
  'pull_request_review',
  'pull_request_review_comment',
  'workflow_run',
  'check_suite',
  'check_run',
  'status',
];

// GitHub has many more events, and naming one is harmless. A typo of ours would lose messages.
const eventName = nonEmptyText.superRefine((name, context) => {
  const meant = nearMiss(name, handledEvents);
  if (meant && meant !== name) context.addIssue({ code: 'custom', message: `is not an event. Did you mean ${meant}?` });
});

export const webhooksSchema = section('Events that GitHub or Gitea sends to us.', {
  ghWebhook: section('The GitHub webhook receiver.', {
    enabled: z.boolean().default(false).describe('Receive webhooks. Needs the secret.'),
    host: hostName.default('127.0.0.1').describe('Address to listen on.'),
    port: port.default(8787).describe('Port to listen on.'),
    path: z
      .string()
      .regex(/^\/[^\s?#]*$/, 'must be a URL path that starts with /.')
      .default('/gh-webhook')
      .describe('URL path that GitHub posts to.'),
    secretEnv: variableName.default(defaultSecretVariable).describe('Variable that holds the webhook secret.'),
    events: z
      .array(eventName)
      .overwrite((events) => (events.length > 0 ? events : [...handledEvents]))
      .prefault([])
      .describe(`Events to accept. Empty: ${handledEvents.map((name) => `\`${name}\``).join(', ')}.`),
  }),
  giteaWebhook: section('The Gitea webhook receiver: `/gitea-webhook` on the host and port of `webhooks.ghWebhook`.', {
    enabled: z.boolean().default(false).describe('Receive webhooks. Needs `THE_LOOP_GITEA_WEBHOOK_SECRET`.'),
  }),
});

type Webhooks = z.output<typeof webhooksSchema>;

/** Where the receivers of every platform listen. */
export function webhookAddress({ webhooks }: { webhooks: Webhooks }): { host: string; port: number } {
  return webhooks.ghWebhook;
}

const repository = z
  .string()
  .trim()
  .regex(/^[\w.-]+\/[\w.-]+$/, 'must be OWNER/REPO.');

const sourceSchema = z.strictObject({
  provider: z.enum(['github', 'gitea']).default('github').describe('Where the repositories live.'),
  repos: z.array(repository).default([]).describe('Repositories, each as `OWNER/REPO`.'),
  label: labelName.default('').describe('Hear only items with this label or a session. Empty: all, as with webhooks.'),
  monitor: section('Kinds of item to poll.', {
    issues: z.boolean().default(true).describe('Poll issues.'),
    pullRequests: z.boolean().default(true).describe('Poll pull requests.'),
  }),
});

const INTERVAL_SECONDS = 60;
const ACTIVE_SECONDS = 5;

export const pollingSchema = section('Events that we fetch.', {
  enabled: z
    .boolean()
    .default(false)
    .describe('Poll the sources every `intervalSeconds`. Behind a webhook they are polled anyway, more slowly.'),
  intervalSeconds: periodSeconds.optional().meta({ default: INTERVAL_SECONDS, description: 'Pause between polls.' }),
  activeSeconds: periodSeconds
    .optional()
    .describe(
      `Pause between looks at a repository that has an active session. Unset: ${ACTIVE_SECONDS}, or \`intervalSeconds\` if you set that.`,
    ),
  backstopSeconds: seconds
    .default(300)
    .describe('With webhooks on, pause between the polls that back them. 0: only at each start.'),
  sweepSeconds: periodSeconds
    .default(600)
    .describe('Pause between looks at quiet pull requests that have a session, for re-run checks and conflicts.'),
  maxRetries: count
    .default(3)
    .describe('Attempts at a spawn or delivery, the first included. Also applies to webhooks.'),
  sources: z.array(sourceSchema).default([]).describe('What to poll.'),
}).transform(({ intervalSeconds, activeSeconds, ...rest }) => ({
  ...rest,
  intervalSeconds: intervalSeconds ?? INTERVAL_SECONDS,
  activeSeconds: activeSeconds ?? intervalSeconds ?? ACTIVE_SECONDS,
}));
