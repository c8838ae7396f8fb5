import { z } from 'zod';
import { count } from '../../field-types.ts';

export const ciSchema = z.strictObject({
  enabled: z.boolean().default(true).describe('Tell the agent of failed checks and merge conflicts.'),
  maxRounds: count.default(5).describe('Failure messages for one pull request, after which a person is asked.'),
  settleSeconds: z
    .number()
    .min(0)
    .default(60)
    .describe('How long a failure waits for checks that still run, so that they make one message.'),
  logLines: count.default(40).describe("Lines to quote from the end of a failing Actions step's log."),
});
