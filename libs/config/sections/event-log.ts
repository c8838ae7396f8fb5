import { z } from 'zod';
import { count, filePath } from '../field-types.ts';

export const eventLogSchema = z.strictObject({
  enabled: z.boolean().default(true).describe('Write the event log.'),
  path: filePath.default('').describe('The log file. Empty: `<state.root>/logs/events.jsonl`.'),
  maxBytes: count.default(64 * 1024 * 1024).describe('The size at which the file is rotated.'),
  keepFiles: count.default(8).describe('How many rotated files are kept.'),
});
