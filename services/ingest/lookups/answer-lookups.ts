import { setTimeout as sleep } from 'node:timers/promises';
import type { Octokit } from '@octokit/rest';
import type { TicketAnswer } from '../../../libs/domain/inbox/operator-events.ts';
import type { ThreadEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import { type Lookup, processLookupKey, type StartSnapshot } from '../../../libs/domain/lookup.ts';
import { classifyFailure } from '../../../libs/platform/github/classify-failure.ts';
import { putAnswer } from '../../../libs/queue/ask.ts';
import { backoffMs } from '../../../libs/queue/consume.ts';
import { AGAIN, type DrainResult } from '../../../libs/queue/drain-lane.ts';
import { tried, triesTable } from '../../../libs/queue/tries.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';
import { askForProcess, unanswered } from './ask-for-process.ts';
import { findTicket } from './find-ticket.ts';
import { readThread } from './read-thread.ts';

// A session waits for this answer, and starts better without its thread than not at all.
const ATTEMPTS = 3;
const FIRST_DELAY_SECONDS = 0.25;
/** No delivery waits for the process, so its questions outlast an outage of about an hour. */
const PROCESS_ATTEMPTS = 22;
/** How long a briefing waits for a harness config that is slower than its thread. */
const CONFIG_GRACE_MS = 500;

export async function answerLookup(context: ServiceContext, github: Octokit, key: string): Promise<DrainResult> {
  const { store, lanes } = context;
  const [entry] = await lanes.lookups.peek(key, 1);
  if (!entry) return 'done';
  const tries = triesTable(store);
  const earlier = await tries.get(entry.id);
  if (earlier && earlier.notBefore > Date.now()) return { againAt: earlier.notBefore };

  const lookup = entry.payload;
  const count = (earlier?.count ?? 0) + 1;
  const transaction = store.transaction();
  const answerThread = (answer: Pick<ThreadEvent, 'comments' | 'error'>, start: StartSnapshot): void =>
    lanes.inbox.append(transaction, key, { type: 'thread', start, ...answer });
  const answerTicket = (answer: TicketAnswer, requestId: string): void => putAnswer(transaction, requestId, answer);
  try {
    if (lookup.kind === 'thread') {
      const addConfig = beginConfig(context, github, key, lookup);
      const thread = await readThread(github, lookup, count >= ATTEMPTS);
      await addConfig(transaction);
      answerThread(thread, lookup.start);
    } else if (lookup.kind === 'process') {
      const news = await askForProcess(github, lookup.question);
      lanes.inbox.append(transaction, lookup.itemId, { type: 'process', news });
    } else answerTicket(await findTicket(github, lookup.ref), lookup.requestId);
  } catch (thrown) {
    const failure = classifyFailure(thrown, Date.now());
    // An operator waits for a ticket, and would rather hear of the limit.
    if (failure.kind === 'rate-limited' && lookup.kind !== 'ticket') return { againAt: failure.until };
    const { kind, error } = failure;
    if (kind === 'transient' && count < (lookup.kind === 'process' ? PROCESS_ATTEMPTS : ATTEMPTS)) {
      const againAt = Date.now() + backoffMs(FIRST_DELAY_SECONDS, count);
      lanes.lookups.expectHead(transaction, key, entry);
      tries.put(transaction, entry.id, tried(count, againAt));
      await transaction.commit();
      return { againAt };
    }
    if (lookup.kind === 'thread') {
      await beginConfig(context, github, key, lookup)(transaction);
      answerThread({ comments: [], error }, lookup.start);
    } else if (lookup.kind === 'process') {
      lanes.inbox.append(transaction, lookup.itemId, { type: 'process', news: unanswered(lookup.question, error) });
    } else answerTicket({ error, isPermanent: kind === 'permanent' }, lookup.requestId);
  }
  lanes.lookups.ack(transaction, key, [entry]);
  tries.remove(transaction, entry.id);
  await transaction.commit();
  return AGAIN;
}

/**
 * Reads the harness config beside the thread, so that the briefing can speak of the process at no cost in time.
 * The function that it returns adds the answer, or else queues the question for later.
 */
function beginConfig(
  { lanes }: ServiceContext,
  github: Octokit,
  itemId: string,
  { withConfig, place, start }: Extract<Lookup, { kind: 'thread' }>,
): (transaction: Transaction) => Promise<void> {
  if (!withConfig) return async () => {};
  const question = { kind: 'harness-config', place, generation: start.briefing.generation } as const;
  const reading = askForProcess(github, question).catch(() => undefined);
  return async (transaction) => {
    const news = await Promise.race([reading, sleep(CONFIG_GRACE_MS, undefined, { ref: false })]);
    if (news) lanes.inbox.append(transaction, itemId, { type: 'process', news });
    else lanes.lookups.append(transaction, processLookupKey(itemId), { kind: 'process', itemId, question });
  };
}
