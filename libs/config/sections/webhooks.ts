import { z } from 'zod';
import { hostName, nonEmptyText, port, variableName } from '../field-types.ts';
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

const ghWebhookSchema = z.strictObject({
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
});

export const webhooksSchema = z.strictObject({
  ghWebhook: ghWebhookSchema.prefault({}).describe('The GitHub webhook receiver.'),
  giteaWebhook: z
    .strictObject({
      enabled: z.boolean().default(false).describe('Receive webhooks. Needs `THE_LOOP_GITEA_WEBHOOK_SECRET`.'),
    })
    .prefault({})
    .describe('The Gitea webhook receiver: `/gitea-webhook` on the host and port of `webhooks.ghWebhook`.'),
});

/** Where the receivers of every platform listen. */
export function webhookAddress({ webhooks }: { webhooks: z.output<typeof webhooksSchema> }): {
  host: string;
  port: number;
} {
  return webhooks.ghWebhook;
}
