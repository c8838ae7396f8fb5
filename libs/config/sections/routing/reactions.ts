import { z } from 'zod';

const reaction = z.enum(['+1', '-1', 'laugh', 'confused', 'heart', 'hooray', 'rocket', 'eyes', '']);

export const reactionsSchema = z.strictObject({
  enabled: z.boolean().default(true).describe('React to a comment to show what became of it.'),
  started: reaction.default('eyes').describe('When it is taken up. Empty: none.'),
  completed: reaction.default('hooray').describe('When it is delivered. Empty: none.'),
  error: reaction.default('confused').describe('When it is given up. Empty: none.'),
});
