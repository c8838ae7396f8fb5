import { createHash, randomUUID } from 'node:crypto';
import type { FastifyReply } from 'fastify';
import { LRUCache } from 'lru-cache';
import { RESEND_WINDOW_MS } from '../../libs/api/requests.ts';
import { REPEATABLE } from '../../libs/queue/ask.ts';

/** By what they said: the ids of requests whose sender was not told how they went. */
const unanswered = new LRUCache<string, string>({ max: 1000, ttl: RESEND_WINDOW_MS });

/** The same for a request and its repeat. One that names no id is a repeat if the same words went unanswered just now. */
export function requestIdOf(reply: FastifyReply, { requestId, ...said }: { requestId?: string }): string {
  const { url, caller } = reply.request;
  const fingerprint = digest([url, caller, said]);
  const id = requestId ?? unanswered.get(fingerprint) ?? randomUUID();
  unanswered.delete(fingerprint);
  reply.raw.once('close', () => {
    if (!requestId && (!reply.raw.writableFinished || reply.statusCode >= 503)) unanswered.set(fingerprint, id);
  });
  return REPEATABLE + digest([fingerprint, id]);
}

function digest(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 32);
}
