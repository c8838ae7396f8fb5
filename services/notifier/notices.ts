import { settingsFor } from '../../libs/config/settings.ts';
import type { Notice, PostResult } from '../../libs/domain/notice.ts';
import { type AuditEvent, auditEvent, traceFields } from '../../libs/event-log/audit-event.ts';
import type { Connected } from '../../libs/platform/connect.ts';
import { failureOf } from '../../libs/platform/errors.ts';
import { type Rank, REQUEST_TIMEOUT_MS, type Tracker } from '../../libs/platform/tracker.ts';
import { putAnswer } from '../../libs/queue/ask.ts';
import { backoffMs, type Consumer, type Verdict, type Work } from '../../libs/queue/consume.ts';
import type { Entry } from '../../libs/queue/lane.ts';
import { stamp } from '../../libs/text/marker.ts';
import { noticeText } from './wording.ts';

/** How long a notice outlasts an outage of its platform, and a token that nobody has mended. */
const PATIENCE_MS = 24 * 3_600_000;
const CREDENTIALS_PATIENCE_MS = 7 * PATIENCE_MS;
/** Spreads out the work items that wait for the same room. */
const JITTER_MS = 3000;
/** The limits can be raised while a notice waits. */
const LONGEST_BUDGET_WAIT_MS = 30_000;
/** Allows for our clock being ahead of the platform's. */
const CLOCK_SKEW_MS = 3_600_000;

/** Posts a work item's oldest notice. */
export function noticesConsumer(context: Connected): Consumer<Notice> {
  return {
    lane: context.lanes.notices,
    batch: 50,
    retries: true,
    handle: (work) => post(context, work),
    whileWaiting(work) {
      if (work.earlier?.isBlocked) tellCallers(work, work.earlier.error);
    },
  };
}

async function post({ audit, config, platforms }: Connected, work: Work<Notice>): Promise<Verdict> {
  const { head, entries, attempt, transaction } = work;
  const { place, requestId } = head.payload;
  const tracker = platforms.tracker(place);
  const room = await tracker.reserve?.(rankOf(entries));
  if (room?.outcome === 'paused') return { outcome: 'wait', until: room.until };
  if (room && room.outcome !== 'granted')
    return {
      outcome: 'wait',
      until: Math.min(room.until, Date.now() + LONGEST_BUDGET_WAIT_MS) + Math.random() * JITTER_MS,
    };

  // The claim outlives a crash. Whoever comes next waits until this request is over, then looks before posting.
  if ((await work.claim(REQUEST_TIMEOUT_MS)) === 'conflict') {
    await room?.giveBack();
    return { outcome: 'wait', until: 0 };
  }
  let result: PostResult;
  let retry: Verdict | undefined;
  try {
    result = { outcome: 'posted', url: await postOnce(tracker, head, attempt > 1) };
  } catch (thrown) {
    await room?.giveBack();
    const failure = failureOf(thrown);
    const { error } = failure;
    const age = Date.now() - head.at;
    const at = Date.now() + backoffMs(settingsFor(config(), place).retryDelaySeconds, attempt);
    result = { outcome: 'failed', error };
    if (failure.kind === 'rate-limited') retry = { outcome: 'retry', at: failure.until, isFree: true, error };
    else if (failure.kind === 'transient' && age < PATIENCE_MS) retry = { outcome: 'retry', at, error };
    else if (failure.kind === 'permanent' && failure.needsCredentials && age < CREDENTIALS_PATIENCE_MS) {
      retry = { outcome: 'retry', at, error, isBlocked: true };
      tellCallers(work, error);
    }
  }
  audit.within(transaction, noticeAudit(head.payload, result, retry !== undefined));
  if (!retry && requestId) putAnswer(transaction, requestId, result);
  return retry ?? { outcome: 'done', taken: 1 };
}

/**
 * Returns the comment's URL. An earlier try may have been carried out although it looked failed, so each comment
 * holds its entry's id, and a retry looks for that first.
 */
async function postOnce(tracker: Tracker, { id, at, payload }: Entry<Notice>, isRetry: boolean): Promise<string> {
  const tag = `<!-- the-loop:notice:${id} -->`;
  const recent = isRetry ? await tracker.readComments(payload.place, at - CLOCK_SKEW_MS) : [];
  const posted = recent.find(({ body }) => body.includes(tag));
  return posted ? (posted.url ?? '') : tracker.post(payload.place, `${stamp(noticeText(payload)).trimEnd()}\n${tag}`);
}

/** A work item's notices keep their order, so the oldest takes the rank of the most urgent behind it. */
function rankOf(waiting: readonly Entry<Notice>[]): Rank {
  const kinds = waiting.map(({ payload }) => payload.content.kind);
  if (kinds.some((kind) => kind === 'gave-up' || kind === 'set-aside' || kind === 'question')) return 'urgent';
  return kinds.every((kind) => kind === 'attach') ? 'announcement' : 'notice';
}

/** Only the operator can end this wait, so whoever waits for a post is told now. */
function tellCallers({ entries, transaction }: Work<Notice>, problem: string | undefined): void {
  const error = `${problem}. It stays queued and is posted once that is mended; do not send it again`;
  for (const { payload } of entries) {
    if (payload.requestId) putAnswer(transaction, payload.requestId, { outcome: 'failed', error } satisfies PostResult);
  }
}

function noticeAudit({ ref, content }: Notice, result: PostResult, willRetry: boolean): AuditEvent {
  const about = { work_item: ref, ...traceFields('comment' in content ? content : {}) };
  if (result.outcome === 'posted') {
    const posted = { ...about, url: result.url };
    if (content.kind === 'attach')
      return auditEvent('session.announced', { ...posted, tmux_target: content.terminal.tmuxName });
    if (content.kind === 'gave-up')
      return auditEvent('poll.giveup_reported', { ...posted, attempts: content.attempts });
    return auditEvent('notice.posted', { ...posted, kind: content.kind });
  }
  const failed = { ...about, error: result.error, will_retry: willRetry };
  if (content.kind === 'attach')
    return auditEvent('session.announce_failed', { ...failed, tmux_target: content.terminal.tmuxName });
  if (content.kind === 'gave-up') return auditEvent('poll.giveup_report_failed', failed);
  return auditEvent('notice.failed', { ...failed, kind: content.kind });
}
