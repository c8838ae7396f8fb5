import { homeOf } from '../../libs/config/paths.ts';
import { settingsFor } from '../../libs/config/settings.ts';
import type { Notice, PostResult } from '../../libs/domain/notice.ts';
import { type AuditEvent, auditEvent, traceFields } from '../../libs/event-log/audit-event.ts';
import type { Connected } from '../../libs/platform/connect.ts';
import { failureOf } from '../../libs/platform/errors.ts';
import { type Rank, REQUEST_TIMEOUT_MS, type Remark } from '../../libs/platform/tracker.ts';
import { putAnswer } from '../../libs/queue/ask.ts';
import { backoffMs, type Consumer, type Verdict, type Work } from '../../libs/queue/consume.ts';
import type { Entry } from '../../libs/queue/lane.ts';
import { knownSecrets } from '../../libs/runtime/known-secrets.ts';
import { hidePaths } from '../../libs/text/hide-paths.ts';
import { asNotice, isNotice } from '../../libs/text/marker.ts';
import { maskSecrets } from '../../libs/text/mask-secrets.ts';
import { WaitingLine } from './waiting-line.ts';
import { noticeText } from './wording.ts';

/** How long a notice outlasts an outage of its platform, and a token that nobody has mended. */
const PATIENCE_MS = 24 * 3_600_000;
const CREDENTIALS_PATIENCE_MS = 7 * PATIENCE_MS;
/** A waiting line lives in one process. If that dies, its keys come back by themselves within twice this time. */
const LINE_FALLBACK_MS = 300_000;
/** Whoever asked for a post has stopped waiting by then, and was told that it is queued. */
const CALLER_PATIENCE_MS = 14_000;
/** Allows for our clock being ahead of the platform's. */
const CLOCK_SKEW_MS = 3_600_000;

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
  const { audit, config, store, lanes } = context;
  const { key, head, attempt, transaction } = work;
  const { place, requestId, content } = head.payload;

  // The claim outlives a crash. Whoever comes next waits until this request is over, then looks before posting.
  if ((await work.claim(REQUEST_TIMEOUT_MS)) === 'conflict') {
    await room?.giveBack();
    return { outcome: 'wait', until: 0 };
  }
  let result: PostResult;
  let retry: Verdict | undefined;
  try {
    const { url = '', author } = await postOnce(context, key, head, attempt > 1);
    if (author) store.accounts.put(transaction, place.host, author.id);
    result = { outcome: 'posted', url };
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
  const tracker = context.platforms.tracker(payload.place);
  const recent = isRetry ? await tracker.readComments(payload.place, at - CLOCK_SKEW_MS) : [];
  const text = await withoutHostPaths(context, itemId, maskSecrets(noticeText(payload), knownSecrets(context)));
  return (
    recent.find(({ body }) => isNotice(body, id)) ?? tracker.post(payload.place, asNotice(text, id, isByAgent(payload)))
  );
}

/** A path tells the operator's name and the host's layout. One in the checkout is of more use as the repository has it. */
async function withoutHostPaths({ config, env, store }: Connected, itemId: string, text: string): Promise<string> {
  if (!text.includes('/')) return text;
  const { state, routing } = config();
  const session = await store.sessions.get(itemId).catch(() => undefined);
  return hidePaths(text, [
    [session?.home.cwd, '.'],
    [homeOf(env), '~'],
    [state.root, '…'],
    [routing.workspace.root, '…'],
  ]);
}

function isByAgent({ content }: Notice): boolean {
  return content.kind === 'agent-comment' || content.kind === 'question';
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
