import { z } from 'zod';
import { count } from '../field-types.ts';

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
