import type { Notice, PostResult } from '../../libs/domain/notice.ts';
import { type AuditEvent, auditEvent, traceFields } from '../../libs/event-log/audit-event.ts';
import type { Connected } from '../../libs/platform/connect.ts';
import { failureOf } from '../../libs/platform/errors.ts';
import { type Rank, REQUEST_TIMEOUT_MS, type Remark } from '../../libs/platform/tracker.ts';
import { putAnswer } from '../../libs/queue/ask.ts';
import type { Consumer, Verdict, Work } from '../../libs/queue/consume.ts';
import type { Entry } from '../../libs/queue/lane.ts';
import { asNotice, isNotice } from '../../libs/text/marker.ts';
import { hiderFor } from './hide.ts';
import { CLOCK_SKEW_MS, retryAfter } from './retry.ts';
import { WaitingLine } from './waiting-line.ts';
import { noticeText } from './wording.ts';

/** A waiting line lives in one process. If that dies, its keys come back by themselves within twice this time. */
const LINE_FALLBACK_MS = 300_000;
/** Whoever asked for a post has stopped waiting by then, and was told that it is queued. */
const CALLER_PATIENCE_MS = 14_000;

/** Posts a work item's oldest notice. */
export function noticesConsumer(context: Connected): Consumer<Notice> {
  const lines = new Map<string, WaitingLine>();
  function lineFor(name: string): WaitingLine {
    const line = lines.get(name) ?? new WaitingLine((key) => context.lanes.notices.waker.wake(key));
    lines.set(name, line);
    return line;
  }
  return {
    lane: context.lanes.notices,
    batch: 50,
    retries: true,
    async handle(work) {
      const { place } = work.head.payload;
      const rank = rankOf(work.entries);
      const room = await context.platforms.tracker(place).reserve?.(rank);
      if (room && room.outcome !== 'granted') {
        // Each rank has a line of its own, since a higher one gets room sooner.
        lineFor(`${place.provider} ${rank}`).join(work.key, room.until);
        return { outcome: 'wait', until: room.until + LINE_FALLBACK_MS * (1 + Math.random()) };
      }
      for (const line of lines.values()) line.leave(work.key);
      return post(context, work, room);
    },
    whileWaiting(work) {
      if (work.earlier?.isBlocked) tellCallers(work, work.earlier.error);
    },
  };
}

async function post(context: Connected, work: Work<Notice>, room?: { giveBack(): Promise<unknown> }): Promise<Verdict> {
  const { audit, store, lanes } = context;
  const { key, head, attempt, transaction } = work;
  const { place, requestId, content } = head.payload;

  // The claim outlives a crash. Whoever comes next waits until this request is over, then looks before posting.
  if ((await work.claim(REQUEST_TIMEOUT_MS)) === 'conflict') {
    await room?.giveBack();
    return { outcome: 'wait', until: 0 };
  }
  let result: PostResult;
  let retry: ReturnType<typeof retryAfter>;
  try {
    const { url = '', author, id: commentId, createdAt: at } = await postOnce(context, key, head, attempt > 1);
    if (author) store.accounts.put(transaction, place.host, author.id);
    result = { outcome: 'posted', url };
    if (content.kind === 'request') {
      const chore = { kind: 'request-posted', code: content.code, at, commentId, url } as const;
      lanes.inbox.append(transaction, key, { type: 'chore', chore });
    }
  } catch (thrown) {
    await room?.giveBack();
    const failure = failureOf(thrown);
    result = { outcome: 'failed', error: failure.error };
    retry = retryAfter(context, work, place, failure);
    if (retry?.isBlocked) tellCallers(work, failure.error);
  }
  audit.within(transaction, noticeAudit(head.payload, result, retry !== undefined));
  if (!retry && requestId) putAnswer(transaction, requestId, result);
  if (!retry && result.outcome === 'failed' && content.kind === 'request')
    lanes.inbox.append(transaction, key, { type: 'chore', chore: { kind: 'request-unposted', code: content.code } });
  if (!retry && result.outcome === 'failed' && isByAgent(head.payload)) {
    const what = content.kind === 'question' ? 'question' : 'comment';
    const isNews = Date.now() - head.at >= CALLER_PATIENCE_MS || work.earlier?.isBlocked === true;
    lanes.inbox.append(transaction, key, {
      type: 'chore',
      chore: { kind: 'unposted', what, isNews, error: result.error },
    });
  }
  return retry ?? { outcome: 'done', taken: 1 };
}

/**
 * An earlier try may have been carried out although it looked failed, so each comment holds its entry's id, and a
 * retry looks for that first.
 */
async function postOnce(
  context: Connected,
  itemId: string,
  { id, at, payload }: Entry<Notice>,
  isRetry: boolean,
): Promise<Remark> {
  const { place, thread } = payload;
  const tracker = context.platforms.tracker(place);
  const { pulls, authoring } = thread ? context.platforms.codeHost(place) : {};
  const recent = isRetry ? await tracker.readComments(place, at - CLOCK_SKEW_MS) : [];
  if (isRetry && pulls) recent.push(...(await pulls.listInlineComments(place)));
  const posted = recent.find(({ body }) => isNotice(body, id));
  if (posted) return posted;
  // In a command that is to be approved, an absolute path must not read as a relative one.
  const hide = await hiderFor(context, itemId, payload.content.kind === 'request' ? '<checkout>' : undefined);
  const body = asNotice(
    hide(noticeText(payload, hide)),
    id,
    isByAgent(payload) || payload.content.kind === 'agent-answer',
  );
  return (thread && (await authoring?.reply(place, thread, body))) || tracker.post(place, body);
}

function isByAgent({ content }: Notice): boolean {
  return content.kind === 'agent-comment' || content.kind === 'question';
}

/** A work item's notices keep their order, so the oldest takes the rank of the most urgent behind it. */
function rankOf(waiting: readonly Entry<Notice>[]): Rank {
  const kinds = waiting.map(({ payload }) => payload.content.kind);
  if (kinds.some((kind) => ['gave-up', 'set-aside', 'question', 'request'].includes(kind))) return 'urgent';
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
