import type { Octokit } from '@octokit/rest';
import type { ThreadEvent } from '../../../libs/domain/inbox/github-events.ts';
import { classifyFailure } from '../../../libs/github/classify-failure.ts';
import { AGAIN, type DrainResult } from '../../../libs/queue/drain-lane.ts';
import { backoffMs, tried, triesTable } from '../../../libs/queue/tries.ts';
import type { ServiceContext } from '../../../libs/service/service.ts';
import { readThread } from './read-thread.ts';

// A session waits for this answer, and starts better without its thread than not at all.
const ATTEMPTS = 3;
const FIRST_DELAY_SECONDS = 0.25;

export async function answerLookup(context: ServiceContext, github: Octokit, itemId: string): Promise<DrainResult> {
  const { store, lanes } = context;
  const [entry] = await lanes.lookups.peek(itemId, 1);
  if (!entry) return 'done';
  const tries = triesTable(store);
  const earlier = await tries.get(entry.id);
  if (earlier && earlier.notBefore > Date.now()) return { againAt: earlier.notBefore };

  const answer: ThreadEvent = { type: 'thread', start: entry.payload.start, comments: [] };
  const transaction = store.transaction();
  try {
    answer.comments = await readThread(github, entry.payload.place);
  } catch (error) {
    const failure = classifyFailure(error, Date.now());
    const count = (earlier?.count ?? 0) + 1;
    if (failure.kind === 'transient' && count < ATTEMPTS) {
      const againAt = Date.now() + backoffMs(FIRST_DELAY_SECONDS, count);
      lanes.lookups.guardHead(transaction, itemId, entry);
      tries.put(transaction, entry.id, tried(count, againAt));
      await transaction.commit();
      return { againAt };
    }
    answer.error = failure.error;
  }
  lanes.lookups.ack(transaction, itemId, [entry]);
  tries.remove(transaction, entry.id);
  lanes.inbox.append(transaction, itemId, answer);
  await transaction.commit();
  return AGAIN;
}
