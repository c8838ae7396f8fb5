import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import { keys } from '../store/keys.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import type { Lane } from './lane.ts';

const ANSWER_LIFETIME_SECONDS = 300;

interface Expectation<Answer> {
  answer: z.ZodType<Answer>;
  waitMs: number;
}

interface Question<Payload, Answer> extends Expectation<Answer> {
  lane: Lane<Payload>;
  key: string;
  payload(requestId: string): NoInfer<Payload>;
}

/** Queues a request and waits for its answer. Undefined when none came in time; the request stays queued. */
export async function ask<Payload, Answer>(
  store: Store,
  question: Question<Payload, Answer>,
): Promise<Answer | undefined> {
  const requestId = randomUUID();
  await store.write((transaction) => question.lane.append(transaction, question.key, question.payload(requestId)));
  return awaitAnswer(store, requestId, question);
}

/** Waits for an answer that an earlier one has promised. */
export async function awaitAnswer<Answer>(
  { redis }: Store,
  requestId: string,
  { answer, waitMs }: Expectation<Answer>,
): Promise<Answer | undefined> {
  const deadline = Date.now() + waitMs;
  for (let pause = 5; Date.now() < deadline; pause = Math.min(pause * 2, 100)) {
    await sleep(pause);
    const stored = await redis.get(keys.reply(requestId)).catch(() => null);
    if (stored !== null) return answer.parse(JSON.parse(stored));
  }
  return undefined;
}

/** Answers a request in the same transaction as the work that it asked for. */
export function putAnswer(transaction: Transaction, requestId: string, answer: unknown): void {
  transaction.add('SET', keys.reply(requestId), JSON.stringify(answer), 'EX', ANSWER_LIFETIME_SECONDS);
}
