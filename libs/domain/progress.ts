import { z } from 'zod';
import { holdReasonSchema } from './message.ts';
import { commentLinkSchema, placeSchema, workItemId } from './work-item.ts';

// What the ticket is shown of a session's work.

/** A session's state in the words that operators see. */
export const activitySchema = z.enum([
  'starting',
  'working',
  'idle',
  'waiting',
  'usage-limited',
  'hibernated',
  'dead',
  'closed',
]);
export type Activity = z.infer<typeof activitySchema>;

export const MOST_STEPS = 50;

const stepSchema = z.object({
  id: z.string(),
  text: z.string(),
  status: z.enum(['pending', 'in_progress', 'completed', 'deleted']),
});

/** An agent gives its whole plan each time, or one step of it. */
export const planChangeSchema = z.object({
  isWhole: z.boolean(),
  steps: z.array(stepSchema.partial({ text: true, status: true })),
});
export type PlanChange = z.infer<typeof planChangeSchema>;

/** Where a message of a turn came from. `seq` is its batch's number, and only a person's has a `comment`. */
export const promptSchema = z.object({ place: placeSchema, comment: commentLinkSchema.optional(), seq: z.number() });
export type Prompt = z.infer<typeof promptSchema>;

/** Where an answer belongs. `thread` is the id of an inline comment. */
export interface Audience extends Pick<Prompt, 'place' | 'seq'> {
  thread?: string;
}

/** Each place where a person wrote, or else that of the last message. Several review threads are answered together. */
export function audiencesOf(prompts: readonly Prompt[]): Audience[] {
  const byPeople = prompts.filter(({ comment }) => comment);
  const chosen = byPeople.length > 0 ? byPeople : prompts.slice(-1);
  const idOf = ({ place }: Prompt): string => workItemId(place);
  return chosen
    .filter((prompt, at) => chosen.findLastIndex((other) => idOf(other) === idOf(prompt)) === at)
    .map((last) => {
      const here = chosen.filter((prompt) => idOf(prompt) === idOf(last));
      const [thread, another] = new Set(
        here.flatMap(({ comment }) => (comment?.kind === 'review-comment' ? comment.id : [])),
      );
      return { place: last.place, seq: last.seq, thread: another ? undefined : thread };
    });
}

export const tallySchema = z.object({ passed: z.number(), failed: z.number(), pending: z.number() });

/** How a session stands on its runner. `hold` is a wait that nothing else explains. */
export const standingSchema = z.object({
  activity: activitySchema,
  hold: holdReasonSchema.optional(),
  branch: z.string().optional(),
});
export type Standing = z.infer<typeof standingSchema>;

export const progressSchema = standingSchema.partial().extend({
  plan: z.array(stepSchema).optional(),
  /** By the pull request's id. */
  pulls: z
    .record(z.string(), z.object({ end: z.enum(['merged', 'closed']).optional(), tally: tallySchema.optional() }))
    .optional(),
  /** By a place's id, or `*` for a question: the run and the last batch after which the agent wrote there itself. */
  replied: z.record(z.string(), z.object({ epoch: z.string(), seq: z.number() })).optional(),
  /** A digest of the status comment. */
  shown: z.string().optional(),
});
export type Progress = z.infer<typeof progressSchema>;

/** The whole text of a session's status comment. `session` tells it from that of an earlier one. */
export const statusUpdateSchema = z.object({
  ref: z.string(),
  place: placeSchema,
  session: z.string(),
  body: z.string(),
  isLast: z.boolean(),
});
export type StatusUpdate = z.infer<typeof statusUpdateSchema>;

export const statusCommentSchema = z.object({ session: z.string(), id: z.string(), editedAt: z.number() });
export type StatusComment = z.infer<typeof statusCommentSchema>;
