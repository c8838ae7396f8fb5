import { isAuthorized } from '../../../libs/domain/authorization.ts';
import type { ThreadEntry } from '../../../libs/domain/briefing.ts';
import type { ThreadComment, ThreadEvent } from '../../../libs/domain/inbox/github-events.ts';
import { isSelfAuthored } from '../../../libs/text/marker.ts';
import { visibleText } from '../../../libs/text/visible-text.ts';
import type { Decision } from './decision.ts';
import { isEarlier, precedes } from './ordering.ts';
import { processBriefing } from './process/on-harness-config.ts';

/** Past this, the oldest comments are left out, and the briefing says so. */
const THREAD_LIMIT_CHARACTERS = 200_000;
const REMEMBERED_COMMENTS = 100;

/** Completes the briefing. It ends at the start comment: later comments are messages. */
export function onThread(decision: Decision, { start, comments, error }: ThreadEvent): void {
  const { record, openSession: session } = decision;
  if (!session || start.briefing.generation !== record.generation) return;

  const isTrusted = ({ author }: ThreadComment): boolean => isAuthorized(author, decision.routing.authorizedUsers);
  const isBeforeStart = ({ id, createdAt }: ThreadComment): boolean =>
    start.commentId ? precedes({ at: createdAt, commentId: id }, start) : !isEarlier(start.at, createdAt);
  const untold = comments.filter(({ nodeId, body }) => !session.told.includes(nodeId) && !isSelfAuthored(body));
  // Whoever started the work approved the thread as it stood, not an outsider's later edit.
  const earlier = untold.filter((each) => isBeforeStart(each) && (isTrusted(each) || each.updatedAt <= start.at));
  // These were written after the start, but overtook it on the way here.
  const overtakers = untold.filter((each) => !isBeforeStart(each) && record.refusedBeforeStart.includes(each.nodeId));

  const toEntry = (comment: ThreadComment): ThreadEntry => {
    const { text, removed } = visibleText(comment.body);
    const login = comment.author?.login ?? 'a deleted account';
    if (removed.length > 0) decision.log('routing.text_removed', { removed, actor: login, comment_id: comment.nodeId });
    const heading = `Comment by ${login}${isTrusted(comment) ? '' : ' (not an authorized user)'}`;
    return { nodeId: comment.nodeId, heading, text, writtenAt: comment.createdAt };
  };
  const kept = newestThatFit(earlier);
  const thread = [
    ...kept.map(toEntry),
    ...start.briefing.thread,
    ...overtakers.map(toEntry),
    ...processBriefing(decision),
  ];

  let gap: string | undefined;
  if (kept.length < earlier.length)
    gap = `The oldest ${earlier.length - kept.length} comments are left out for length.`;
  if (error) {
    gap = 'Earlier comments could not be fetched. Read them on the ticket.';
    decision.log('briefing.incomplete', { error });
  }
  gap = [start.briefing.gap, gap].filter(Boolean).join(' ') || undefined;
  session.briefed = true;
  session.told = thread.flatMap(({ nodeId }) => nodeId ?? []).slice(-REMEMBERED_COMMENTS);
  record.refusedBeforeStart = [];
  decision.effects.push({ type: 'briefing', briefing: { ...start.briefing, thread, gap } });
  decision.reconcile();
}

function newestThatFit(comments: ThreadComment[]): ThreadComment[] {
  let room = THREAD_LIMIT_CHARACTERS;
  const lastTooOld = comments.findLastIndex(({ body }) => {
    room -= body.length;
    return room < 0;
  });
  return comments.slice(lastTooOld + 1);
}
