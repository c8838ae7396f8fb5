import type { Octokit } from '@octokit/rest';
import type { Notice, PostResult } from '../../libs/domain/notice.ts';
import { type Rank, returnSlot, takeSlot } from '../../libs/platform/github/budget.ts';
import { classifyFailure, needsCredentials } from '../../libs/platform/github/classify-failure.ts';
import { REQUEST_TIMEOUT_MS, requireCredentials } from '../../libs/platform/github/client.ts';
import { pausedUntil } from '../../libs/platform/github/pause.ts';
import { putAnswer } from '../../libs/queue/ask.ts';
import { backoffMs } from '../../libs/queue/consume.ts';
import { AGAIN, type DrainResult } from '../../libs/queue/drain-lane.ts';
import type { Entry } from '../../libs/queue/lane.ts';
import { tried, triesTable } from '../../libs/queue/tries.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { KEY_PREFIX } from '../../libs/store/keys.ts';
import type { Transaction } from '../../libs/store/transaction.ts';
import { noticeAudit } from './notice-audit.ts';
import { postOnce } from './post-once.ts';

/** How long a notice outlasts an outage of GitHub, and a token that nobody has mended. */
const PATIENCE_MS = 24 * 3_600_000;
const CREDENTIALS_PATIENCE_MS = 7 * PATIENCE_MS;
const LOOK_AHEAD = 50;
/** Spreads out the work items that wait for the same slot. */
const JITTER_MS = 3000;
/** The limits can be raised while a notice waits. */
const LONGEST_BUDGET_WAIT_MS = 30_000;
/** Hash: work item id → the problem with credentials that holds up its notices. */
const BLOCKED_KEY = `${KEY_PREFIX}:notices-blocked`;

/** Posts a work item's oldest notice. */
export async function drainNotices(context: ServiceContext, github: Octokit, itemId: string): Promise<DrainResult> {
  const { store, lanes, audit } = context;
  const waiting = await lanes.notices.peek(itemId, LOOK_AHEAD);
  const [entry] = waiting;
  if (!entry) return 'done';
  const tries = triesTable(store);
  const earlier = await tries.get(entry.id);
  if (earlier && earlier.notBefore > Date.now()) {
    const problem = await store.redis.hget(BLOCKED_KEY, itemId);
    if (problem) await tellCallers(store.transaction(), waiting, problem).commit();
    return { againAt: earlier.notBefore };
  }
  const pause = await pausedUntil(store);
  if (pause !== undefined) return { againAt: pause };
  const slot = await takeSlot(context, rankOf(waiting));
  if (slot.outcome === 'spent')
    return { againAt: Math.min(slot.freeAt, Date.now() + LONGEST_BUDGET_WAIT_MS) + Math.random() * JITTER_MS };

  // The claim outlives a crash. Whoever comes next waits until this request is over, then looks before posting.
  const count = (earlier?.count ?? 0) + 1;
  const claim = store.transaction().guard('HGET', tries.key, entry.id, earlier && `{"count":${earlier.count},`);
  lanes.notices.expectHead(claim, itemId, entry);
  tries.put(claim, entry.id, tried(count, Date.now() + REQUEST_TIMEOUT_MS));
  if ((await claim.add('HDEL', BLOCKED_KEY, itemId).commit()) === 'conflict') {
    await returnSlot(store, slot.id);
    return AGAIN;
  }

  const transaction = store.transaction();
  let result: PostResult;
  let retry: ReturnType<typeof tried> | undefined;
  try {
    requireCredentials(context);
    result = { outcome: 'posted', url: await postOnce(github, entry, count > 1) };
  } catch (error) {
    await returnSlot(store, slot.id);
    const now = Date.now();
    const failure = classifyFailure(error, now);
    const later = tried(count, now + backoffMs(context.config().routing.retryDelaySeconds, count));
    result = { outcome: 'failed', error: failure.error };
    if (failure.kind === 'rate-limited') retry = tried(count - 1, failure.until);
    else if (failure.kind === 'transient' && now - entry.at < PATIENCE_MS) retry = later;
    else if (needsCredentials(error) && now - entry.at < CREDENTIALS_PATIENCE_MS) {
      retry = later;
      tellCallers(transaction, waiting, failure.error).add('HSET', BLOCKED_KEY, itemId, failure.error);
    }
  }

  audit.within(transaction, noticeAudit(entry.payload, result, retry !== undefined));
  if (retry) {
    lanes.notices.expectHead(transaction, itemId, entry);
    tries.put(transaction, entry.id, retry);
  } else {
    lanes.notices.ack(transaction, itemId, [entry]);
    tries.remove(transaction, entry.id);
    if (entry.payload.requestId) putAnswer(transaction, entry.payload.requestId, result);
  }
  await transaction.commit();
  return { againAt: retry?.notBefore ?? 0 };
}

/** A work item's notices keep their order, so the oldest takes the rank of the most urgent behind it. */
function rankOf(waiting: readonly Entry<Notice>[]): Rank {
  const kinds = waiting.map(({ payload }) => payload.content.kind);
  if (kinds.some((kind) => kind === 'gave-up' || kind === 'question')) return 'urgent';
  return kinds.every((kind) => kind === 'attach') ? 'announcement' : 'notice';
}

/** Only the operator can end this wait, so whoever waits for a post is told now. */
function tellCallers(transaction: Transaction, waiting: readonly Entry<Notice>[], problem: string): Transaction {
  const error = `${problem}. It stays queued and is posted once that is mended; do not send it again`;
  for (const { payload } of waiting) {
    if (payload.requestId) putAnswer(transaction, payload.requestId, { outcome: 'failed', error } satisfies PostResult);
  }
  return transaction;
}
