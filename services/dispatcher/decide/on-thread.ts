import { isAuthorized, isEarlier } from '../../../libs/domain/hearing.ts';
import type { ThreadComment, ThreadEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { ThreadEntry } from '../../../libs/domain/message.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { agentsWords, isMarked } from '../../../libs/text/marker.ts';
import { visibleText } from '../../../libs/text/visible-text.ts';
import type { Decision } from './decision.ts';
import { filesOf } from './files.ts';
import { withEdits } from './on-edit.ts';
import { orderingId, precedes } from './ordering.ts';
import { processBriefing } from './process/on-harness-config.ts';
import { commentHeading, isVerdict, withQuotes } from './remarks.ts';
import { rememberVersion } from './send.ts';

/** Past this, the oldest comments are left out, and the briefing says so. */
const THREAD_LIMIT_CHARACTERS = 200_000;
/** Counted with each comment, which also bounds how many the record must remember as told. */
const HEADING_CHARACTERS = 100;

/** Completes the briefing. It ends at the start comment: later comments are messages. */
export function onThread(decision: Decision, { start, comments, error }: ThreadEvent): void {
  const { record, openSession: session } = decision;
  if (!session || start.briefing.generation !== record.generation) return;

  const isTrusted = ({ author }: ThreadComment): boolean => isAuthorized(author, decision.settings.authorizedUsers);
  const isBeforeStart = (comment: ThreadComment): boolean =>
    start.commentId
      ? precedes({ at: comment.createdAt, commentId: orderingId(comment) }, start)
      : !isEarlier(start.at, comment.createdAt);
  // Whoever started the work approved the ticket as it stood, not an outsider's later edit or words elsewhere.
  const isApproved = ({ pull, updatedAt }: ThreadComment): boolean =>
    !pull && updatedAt !== undefined && updatedAt <= start.at;
  // Anyone can copy our tags, but not our account.
  const saidByAgent = ({ author, body }: ThreadComment): string | undefined =>
    author && author.id === decision.ownAccount ? agentsWords(body) : undefined;
  const untold = comments.filter(
    (each) => !session.told.includes(each.nodeId) && (isForAgent(each) || saidByAgent(each)),
  );
  const earlier = untold.filter(
    (each) => isBeforeStart(each) && (isTrusted(each) || isApproved(each) || saidByAgent(each)),
  );
  // These were written after the start, but overtook it on the way here.
  const overtakers = untold.filter((each) => !isBeforeStart(each) && record.refusedBeforeStart.includes(each.nodeId));

  const kept = newestThatFit(earlier);
  const shown = new Set(kept.map(({ nodeId }) => nodeId));
  const toEntry = (comment: ThreadComment): ThreadEntry => {
    const { text, removed } = visibleText(saidByAgent(comment) ?? comment.body);
    const login = comment.author?.login ?? 'a deleted account';
    if (removed.length > 0) decision.log('routing.text_removed', { removed, actor: login, comment_id: comment.nodeId });
    const where = comment.pull ? `, in the pull request ${formatRef(comment.pull)}` : '';
    const heading = saidByAgent(comment)
      ? `Comment by an earlier session's agent${where}`
      : `${commentHeading(comment, login)}${where}${isTrusted(comment) ? '' : ' (not an authorized user)'}`;
    const quoted = comment.repliesTo?.filter(({ nodeId }) => !shown.has(nodeId));
    const { nodeId, createdAt: writtenAt } = comment;
    return { nodeId, heading, text: withQuotes(text, quoted, decision.settings), writtenAt };
  };
  const thread = [
    ...kept.map(toEntry),
    ...start.briefing.thread,
    ...(session.startReview?.rest ?? []),
    ...overtakers.map(toEntry),
    ...processBriefing(decision),
  ];

  let gap: string | undefined;
  if (kept.length < earlier.length)
    gap = `The oldest ${earlier.length - kept.length} comments are left out for length.`;
  if (error) {
    gap = 'Some earlier comments or reviews could not be fetched. Read them on the ticket.';
    decision.log('briefing.incomplete', { error });
  }
  gap = [start.briefing.gap, gap].filter(Boolean).join(' ') || undefined;
  const attached = [...kept.filter((each) => isTrusted(each) && !saidByAgent(each)), ...overtakers].flatMap(
    ({ attachments, pull, kind, id, nodeId }) =>
      filesOf(attachments, pull ?? record.item, { kind, id, nodeId, url: '' }) ?? [],
  );
  const files = attached.length > 0 ? [...(start.briefing.files ?? []), ...attached] : start.briefing.files;
  // An edit whose webhook is still on its way must not bring back older words.
  for (const { nodeId, body, createdAt, updatedAt = 0 } of [...kept, ...overtakers])
    if (updatedAt > Math.max(createdAt, start.at)) rememberVersion(decision, nodeId, visibleText(body).text, updatedAt);
  session.briefed = true;
  session.startReview = undefined;
  session.told = [...new Set([...session.told, ...thread.flatMap(({ nodeId }) => nodeId ?? [])])];
  record.refusedBeforeStart = [];
  decision.effects.push({
    type: 'briefing',
    briefing: withEdits({ ...start.briefing, thread, gap, files }, session.earlyEdits),
  });
  session.earlyEdits = undefined;
  decision.reconcile();
}

function isForAgent(comment: ThreadComment): boolean {
  return !isMarked(comment.body) && (comment.body.trim() !== '' || isVerdict(comment));
}

function newestThatFit(comments: ThreadComment[]): ThreadComment[] {
  let room = THREAD_LIMIT_CHARACTERS;
  const lastTooOld = comments.findLastIndex(({ body }) => {
    room -= body.length + HEADING_CHARACTERS;
    return room < 0;
  });
  return comments.slice(lastTooOld + 1);
}
