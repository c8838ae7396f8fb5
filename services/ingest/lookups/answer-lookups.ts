import type { Octokit } from '@octokit/rest';
import type { ThreadEvent } from '../../../libs/domain/inbox/github-events.ts';
import type { StartSnapshot } from '../../../libs/domain/lookup.ts';
import type { TicketAnswer } from '../../../libs/domain/ticket-answer.ts';
import { classifyFailure } from '../../../libs/github/classify-failure.ts';
import { AGAIN, type DrainResult } from '../../../libs/queue/drain-lane.ts';
import { backoffMs, tried, triesTable } from '../../../libs/queue/tries.ts';
import type { ServiceContext } from '../../../libs/service/service.ts';
import { putReply } from '../../../libs/store/replies.ts';
import { findTicket } from './find-ticket.ts';
import { readThread } from './read-thread.ts';

// A session waits for this answer, and starts better without its thread than not at all.
const ATTEMPTS = 3;
const FIRST_DELAY_SECONDS = 0.25;

export async function answerLookup(context: ServiceContext, github: Octokit, key: string): Promise<DrainResult> {
  const { store, lanes } = context;
  const [entry] = await lanes.lookups.peek(key, 1);
  if (!entry) return 'done';
  const tries = triesTable(store);
  const earlier = await tries.get(entry.id);
  if (earlier && earlier.notBefore > Date.now()) return { againAt: earlier.notBefore };

  const lookup = entry.payload;
  const transaction = store.transaction();
  const answerThread = (answer: Pick<ThreadEvent, 'comments' | 'error'>, start: StartSnapshot): void =>
    lanes.inbox.append(transaction, key, { type: 'thread', start, ...answer });
  const answerTicket = (answer: TicketAnswer, requestId: string): void => putReply(transaction, requestId, answer);
  try {
    if (lookup.kind === 'thread') answerThread({ comments: await readThread(github, lookup.place) }, lookup.start);
    else answerTicket(await findTicket(github, lookup.ref), lookup.requestId);
  } catch (thrown) {
    const failure = classifyFailure(thrown, Date.now());
    // An operator waits for a ticket, and would rather hear of the limit.
    if (failure.kind === 'rate-limited' && lookup.kind === 'thread') return { againAt: failure.until };
    const { kind, error } = failure;
    const count = (earlier?.count ?? 0) + 1;
    if (kind === 'transient' && count < ATTEMPTS) {
      const againAt = Date.now() + backoffMs(FIRST_DELAY_SECONDS, count);
      lanes.lookups.guardHead(transaction, key, entry);
      tries.put(transaction, entry.id, tried(count, againAt));
      await transaction.commit();
      return { againAt };
    }
    if (lookup.kind === 'thread') answerThread({ comments: [], error }, lookup.start);
    else answerTicket({ error, isPermanent: kind === 'permanent' }, lookup.requestId);
  }
  lanes.lookups.ack(transaction, key, [entry]);
  tries.remove(transaction, entry.id);
  await transaction.commit();
  return AGAIN;
}
