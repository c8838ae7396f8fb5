import { z } from 'zod';
import { activitySchema } from '../domain/progress.ts';
import { attentionSchema, deliveryViewSchema } from './diagnosis.ts';
import { sessionViewSchema } from './session-view.ts';

/** What its agent is doing, unless the session is paused or closed. */
const listedStateSchema = z.enum([...activitySchema.options, 'paused']);
export type ListedState = z.infer<typeof listedStateSchema>;

export const pageQuerySchema = z.object({
  q: z.string().max(500).optional().describe("Words from the ref, title, branch or starter, or a ticket's URL."),
  repository: z.string().optional(),
  state: z.enum([...listedStateSchema.options, 'open']).optional(),
  agent: z.string().optional(),
  sort: z.enum(['recent', 'newest', 'oldest', 'cost', 'tokens']).default('recent'),
  offset: z.coerce.number().int().min(0).max(1e9).default(0),
  limit: z.coerce.number().int().min(1).max(200).default(20),
});
export type PageQuery = z.infer<typeof pageQuerySchema>;

export const facetSchema = z.enum(['repository', 'state', 'agent']);
export type Facet = z.infer<typeof facetSchema>;

export const sessionPageSchema = z.object({
  sessions: z.array(sessionViewSchema),
  hasMore: z.boolean(),
  total: z.number().nullable().describe('Null where counting would mean reading on past this page.'),
  /** Each filter's values, with their counts among all sessions. */
  facets: z.record(facetSchema, z.array(z.object({ value: z.string(), count: z.number() }))),
});
export type SessionPage = z.infer<typeof sessionPageSchema>;

const needyItemSchema = z.object({
  ref: z.string(),
  title: z.string(),
  needs: z.array(attentionSchema),
  session: sessionViewSchema.nullable(),
  /** The first few that are given up or waiting, in their order. */
  deliveries: z.array(deliveryViewSchema),
});
export type NeedyItem = z.infer<typeof needyItemSchema>;

/** What needs a person, by work item, the most pressing first. */
export const needsSchema = z.object({
  items: z.array(needyItemSchema),
  /** How many work items were left out. */
  more: z.number(),
  setAside: z.array(deliveryViewSchema),
  errors: z.array(attentionSchema),
});
export type Needs = z.infer<typeof needsSchema>;

/** The data of each server-sent event, by its name. */
export interface StreamEvents {
  /** With `isPartial`, other work items may have changed too. */
  change: { refs: string[]; isPartial: boolean };
  /** Comes at once, and then every two seconds. */
  beat: { problem: string | null };
}
