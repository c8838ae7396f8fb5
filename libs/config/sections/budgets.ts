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
