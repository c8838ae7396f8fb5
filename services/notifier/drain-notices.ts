import type { Octokit } from '@octokit/rest';
import type { PostResult } from '../../libs/domain/notice.ts';
import { classifyFailure } from '../../libs/github/classify-failure.ts';
import { REQUEST_TIMEOUT_MS } from '../../libs/github/client.ts';
import { AGAIN, type DrainResult } from '../../libs/queue/drain-lane.ts';
import { backoffMs, tried, triesTable } from '../../libs/queue/tries.ts';
import type { ServiceContext } from '../../libs/service/service.ts';
import { putReply } from '../../libs/store/replies.ts';
import { noticeAudit } from './notice-audit.ts';
import { postOnce } from './post-once.ts';

/** How long a notice outlasts an outage of GitHub. */
const PATIENCE_MS = 24 * 3_600_000;

/** Posts a work item's oldest notice. */
export async function drainNotices(context: ServiceContext, github: Octokit, itemId: string): Promise<DrainResult> {
  const { store, lanes, audit } = context;
  const [entry] = await lanes.notices.peek(itemId, 1);
  if (!entry) return 'done';
  const tries = triesTable(store);
  const earlier = await tries.get(entry.id);
  if (earlier && earlier.notBefore > Date.now()) return { againAt: earlier.notBefore };

  // The claim outlives a crash. Whoever comes next waits until this request is over, then looks before posting.
  const count = (earlier?.count ?? 0) + 1;
  const claim = store.transaction().guard('HGET', tries.key, entry.id, earlier && `{"count":${earlier.count},`);
  lanes.notices.guardHead(claim, itemId, entry);
  tries.put(claim, entry.id, tried(count, Date.now() + REQUEST_TIMEOUT_MS));
  if ((await claim.commit()) === 'conflict') return AGAIN;

  let result: PostResult;
  let retryAt: number | undefined;
  try {
    result = { outcome: 'posted', url: await postOnce(github, entry, count > 1) };
  } catch (error) {
    const now = Date.now();
    const failure = classifyFailure(error, now);
    result = { outcome: 'failed', error: failure.error };
    if (failure.kind === 'rate-limited') retryAt = failure.until;
    if (failure.kind === 'transient' && now - entry.at < PATIENCE_MS) {
      retryAt = now + backoffMs(context.config().routing.retryDelaySeconds, count);
    }
  }

  const transaction = store.transaction();
  audit.within(transaction, noticeAudit(entry.payload, result, retryAt !== undefined));
  if (retryAt === undefined) {
    lanes.notices.ack(transaction, itemId, [entry]);
    tries.remove(transaction, entry.id);
    if (entry.payload.requestId) putReply(transaction, entry.payload.requestId, result);
  } else {
    lanes.notices.guardHead(transaction, itemId, entry);
    tries.put(transaction, entry.id, tried(count, retryAt));
  }
  await transaction.commit();
  return { againAt: retryAt ?? 0 };
}
