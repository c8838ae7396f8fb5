import { z } from 'zod';

export const runnerViewSchema = z.object({
  name: z.string(),
  state: z.enum(['running', 'unhealthy', 'away']),
  /** It takes no new sessions. */
  draining: z.boolean(),
  /** Open sessions, whether or not their agents are running. */
  sessions: z.number(),
  liveAgents: z.number(),
  /** Messages not yet delivered. */
  queued: z.number(),
  lastSeenAt: z.string().nullable(),
  problem: z.string().nullable(),
});
export type RunnerView = z.infer<typeof runnerViewSchema>;
