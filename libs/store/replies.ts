import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import type { z } from 'zod';
import { keys } from './keys.ts';
import type { Transaction } from './transaction.ts';

const REPLY_LIFETIME_SECONDS = 300;

/** Answers a request in the same transaction as the work that it asked for. */
export function putReply(transaction: Transaction, requestId: string, reply: unknown): void {
  transaction.add('SET', keys.reply(requestId), JSON.stringify(reply), 'EX', REPLY_LIFETIME_SECONDS);
}

/** Undefined when no answer came in time. The request stays queued. */
export async function awaitReply<Reply>(
  redis: Redis,
  requestId: string,
  schema: z.ZodType<Reply>,
  timeoutMs: number,
): Promise<Reply | undefined> {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 5; Date.now() < deadline; pause = Math.min(pause * 2, 100)) {
    await sleep(pause);
    const stored = await redis.get(keys.reply(requestId)).catch(() => null);
    if (stored !== null) return schema.parse(JSON.parse(stored));
  }
  return undefined;
}
