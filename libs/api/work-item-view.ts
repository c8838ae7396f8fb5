import { z } from 'zod';
import { usageSchema } from '../domain/usage.ts';
import { sessionStatusSchema, sessionViewSchema } from './session-view.ts';

/** A work item that is on record, with or without a session. */
export const workItemViewSchema = sessionViewSchema.pick({ ref: true, url: true, title: true, control: true }).extend({
  sessionStatus: sessionStatusSchema.nullable(),
  /** Since it was last reset. */
  usage: usageSchema.nullable(),
  updatedAt: z.string(),
});
export type WorkItemView = z.infer<typeof workItemViewSchema>;
