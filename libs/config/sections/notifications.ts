import { z } from 'zod';
import { httpUrl, variableName } from '../field-types.ts';

export const defaultChatVariable = 'THE_LOOP_CHAT_WEBHOOK_URL';

const roleNames = ['product-manager', 'architect', 'designer', 'engineer', 'qa', 'reviewer', 'approver'] as const;

/** The Python tool lists roles. There is one channel here, so any role means yes. */
const selection = z.union(
  [z.boolean(), z.array(z.enum(roleNames))],
  `must be true, false or a list of roles (${roleNames.join(', ')}).`,
);

const webhookSchema = z.strictObject({
  urlEnv: variableName.default(defaultChatVariable).describe("Variable that holds the webhook's URL."),
  url: httpUrl.optional().describe('The URL, if that variable is not set. It is a secret.'),
});

export const notificationsSchema = z.strictObject({
  enabled: z.boolean().default(true).describe('Post the selected events to the chat webhook, if there is one.'),
  webhook: webhookSchema.prefault({}).describe('A Slack-compatible incoming webhook.'),
  events: z
    .strictObject({
      'work-item-spawned': selection.default(false).describe('Post when a session starts.'),
      'dispatch-failed': selection.default(true).describe('Post when a delivery is given up.'),
      'session-died': selection.default(true).describe('Post when a session dies.'),
      'awaiting-input': selection.default(true).describe('Post when an agent asks a question.'),
    })
    .prefault({})
    .describe('Which events to post. A list of roles counts as true unless it is empty.'),
});
