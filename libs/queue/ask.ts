import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import { keys } from '../store/keys.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import type { Lane } from './lane.ts';

const ANSWER_LIFETIME_SECONDS = 300;
/** Begins the id of a request that its sender may repeat. It is remembered, with its answers, for a day. */
export const REPEATABLE = 'once-';
const REPEATABLE_LIFETIME_SECONDS = 86_400;

interface Expectation<Answer> {
  answer: z.ZodType<Answer>;
  waitMs: number;
}

interface Question<Payload, Answer> extends Expectation<Answer> {
  lane: Lane<Payload>;
  key: string;
  /** Begins with `REPEATABLE`. A second request with this id is not queued, and gets the first one's answer. */
  requestId?: string;
  /** The answer is removed once it is read, instead of waiting to expire. */
  isBulky?: boolean;
  payload(requestId: string): NoInfer<Payload>;
}

/** Queues a request and waits for its answer. Undefined when none came in time; the request stays queued. */
export async function ask<Payload, Answer>(
  store: Store,
  question: Question<Payload, Answer>,
): Promise<Answer | undefined> {
  const { requestId = randomUUID() } = question;
  await store.write((transaction) => {
    if (question.requestId) {
      const asked = keys.asked(requestId);
      transaction.expect('HGET', asked, 'at', undefined);
      transaction.add('HSET', asked, 'at', Date.now()).add('EXPIRE', asked, REPEATABLE_LIFETIME_SECONDS);
    }
    question.lane.append(transaction, question.key, question.payload(requestId));
  });
  const answer = await awaitAnswer(store, requestId, question);
  if (question.isBulky) store.write((transaction) => transaction.add('DEL', keys.reply(requestId))).catch(() => {});
  return answer;
}

export async function wasAsked({ redis }: Store, requestId: string): Promise<boolean> {
  return (await redis.exists(keys.asked(requestId))) > 0;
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
  const lifetime = requestId.startsWith(REPEATABLE) ? REPEATABLE_LIFETIME_SECONDS : ANSWER_LIFETIME_SECONDS;
  transaction.add('SET', keys.reply(requestId), JSON.stringify(answer), 'EX', lifetime);
}
