import { z } from 'zod';
import { filePath } from '../field-types.ts';

export const eventLogSchema = z.strictObject({
  enabled: z.boolean().default(true).describe('Write the event log.'),
  path: filePath.default('').describe('The log file. Empty: `<state.root>/logs/events.jsonl`.'),
});
