import { z } from 'zod';
import { count, labelName, periodSeconds } from '../field-types.ts';

const repository = z
  .string()
  .trim()
  .regex(/^[\w.-]+\/[\w.-]+$/, 'must be OWNER/REPO.');

const sourceSchema = z.strictObject({
  provider: z.enum(['github', 'gitea']).default('github').describe('Where the repositories live.'),
  repos: z.array(repository).default([]).describe('Repositories, each as `OWNER/REPO`.'),
  label: labelName.default('').describe('Hear only items with this label or a session. Empty: all, as with webhooks.'),
  monitor: z
    .strictObject({
      issues: z.boolean().default(true).describe('Poll issues.'),
      pullRequests: z.boolean().default(true).describe('Poll pull requests.'),
    })
    .prefault({})
    .describe('Kinds of item to poll.'),
});

export const pollingSchema = z.strictObject({
  enabled: z.boolean().default(false).describe('Poll the sources. Listing them does not turn it on.'),
  intervalSeconds: periodSeconds.default(60).describe('Pause between polls.'),
  backstopSeconds: z
    .number()
    .min(0)
    .default(300)
    .describe('With webhooks on, pause between polls of the repositories that have sessions. 0: never.'),
  sweepSeconds: periodSeconds
    .default(600)
    .describe('Pause between looks at quiet pull requests that have a session, for re-run checks and conflicts.'),
  maxRetries: count
    .default(3)
    .describe('Attempts at a spawn or delivery, the first included. Also applies to webhooks.'),
  sources: z.array(sourceSchema).default([]).describe('What to poll.'),
});
