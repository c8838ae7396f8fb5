import { createHash } from 'node:crypto';
import { z } from 'zod';

// A platform says that something was updated for many reasons besides an edit, so texts are compared.

/** One state of a text. `at` is when it was written or edited, by its platform's clock. */
export const versionSchema = z.object({
  digest: z.string(),
  at: z.number(),
  /** An outsider made it: its digest with no box ticked. */
  unapproved: z.string().optional(),
});
export type Version = z.infer<typeof versionSchema>;

export function digestOf(text: string): string {
  return createHash('sha256').update(text.replace(/\r\n?/g, '\n').trim()).digest('base64url').slice(0, 12);
}
