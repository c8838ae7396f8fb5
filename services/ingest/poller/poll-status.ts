import { z } from 'zod';
import { keys } from '../../../libs/store/keys.ts';
import type { Store } from '../../../libs/store/store.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';

const pollStatusSchema = z.object({
  sourcesPolledAt: z.number().default(0),
  sessionsPolledAt: z.number().default(0),
  /** GitHub's rate limit holds until then. */
  limitedUntil: z.number().default(0),
  /** By lower-case `owner/repo`. `kind` tells a new trouble from the same one again. */
  troubles: z.record(z.string(), z.object({ kind: z.string(), text: z.string() })).default({}),
});

/** Shared by all replicas, so that they keep one schedule and report each trouble once. */
export type PollStatus = z.infer<typeof pollStatusSchema>;

export async function readPollStatus({ redis }: Store): Promise<PollStatus> {
  return pollStatusSchema.parse(JSON.parse((await redis.hget(keys.pollStatus, 'status')) ?? '{}'));
}

export function putPollStatus(transaction: Transaction, status: PollStatus): void {
  transaction.add('HSET', keys.pollStatus, 'status', JSON.stringify(status));
}
