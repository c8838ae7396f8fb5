import { z } from 'zod';
import { count } from '../field-types.ts';

const limitsSchema = z
  .strictObject({
    costUsd: z.number().positive().optional().describe('Dollars, as the harness reports them. Codex reports none.'),
    tokens: count.optional().describe('Tokens of every kind, cached ones included.'),
    turns: count.optional().describe('Deliveries that give the agent something to do.'),
  })
  .prefault({});

export const budgetsSchema = z.strictObject({
  perItem: limitsSchema.describe('Limits for one work item, over its whole life.'),
  perItemPerDay: limitsSchema.describe('Limits for one work item in a UTC day.'),
  perDay: limitsSchema.describe('Limits for all work items together in a UTC day.'),
});

const DAY_SECONDS = 86_400;

export const retentionSchema = z.strictObject({
  closedSeconds: z
    .number()
    .positive()
    .default(7 * DAY_SECONDS)
    .describe("How long a closed session's dead pane and clean checkout are kept."),
  dedupeSeconds: z
    .number()
    .positive()
    .default(30 * DAY_SECONDS)
    .describe('How long an event is remembered. One from before the forgotten ones is refused.'),
  usageDays: count.default(400).describe('How long daily usage figures are kept.'),
});
