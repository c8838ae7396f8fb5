import type { CommentEdit, CommentEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Missed } from '../../../libs/domain/message.ts';
import type { WantedSession } from '../../../libs/domain/record.ts';
import { openGate } from '../../../libs/process/engine/standing.ts';
import { readAnswer } from '../../../libs/process/words/read-verdict.ts';
import { readComment } from '../../../libs/text/read-comment.ts';
import type { Decision } from './decision.ts';
import { splitQuotes } from './remarks.ts';
import { type Draft, send, tellAgent } from './send.ts';
import { mentionsUs } from './triggers.ts';

// With `triggers.mentionOnly`, what colleagues say to each other is kept until one of them turns to the agent.

const MOST_COMMENTS = 100;
const MOST_CHARACTERS = 100_000;

export function sendOrKeep(decision: Decision, session: WantedSession, event: CommentEvent, draft: Draft): void {
  if (isForAgent(decision, session, event)) {
    sendMissed(decision, session);
    send(decision, session, draft);
    return;
  }
  const { comments, leftOut } = missedBy(decision, session);
  const all = [...comments, draft];
  let room = MOST_CHARACTERS;
  const tooOld = all.findLastIndex(({ text }, index) => {
    room -= text.length;
    return index < all.length - 1 && (room < 0 || index < all.length - MOST_COMMENTS);
  });
  keep(decision, session, { comments: all.slice(tooOld + 1), leftOut: leftOut + tooOld + 1 });
  decision.log('dispatch.deferred', { actor: event.actor?.login });
}

/** Besides a mention: a review of its work, a reply to it, words around a command, and what it has asked for. */
function isForAgent(
  decision: Decision,
  session: WantedSession,
  { body, comment, repliesTo, reviewState }: CommentEvent,
): boolean {
  const { settings, record, ownAccount } = decision;
  if (!settings.triggers.mentionOnly || mentionsUs(decision, body)) return true;
  if (comment.kind !== 'issue-comment')
    return !repliesTo || (!!ownAccount && repliesTo.at(-1)?.author?.id === ownAccount);
  const { state } = record.process ?? {};
  if (session.askedAt !== undefined || Object.values(session.ci ?? {}).some(({ escalatedAt }) => escalatedAt))
    return true;
  if (state && (state.parked || readAnswer(body, reviewState, openGate(state)).kind === 'objection')) return true;
  return settings.control.enabled && readComment(body, settings.control.keywords).commands.length > 0;
}

/** Says whether the edit was of a comment that is kept. A mention that was forgotten can be added. */
export function editMissed(
  decision: Decision,
  session: WantedSession,
  { comment }: CommentEdit,
  text: string,
): boolean {
  const missed = missedBy(decision, session);
  const isIt = (draft: Draft): boolean => draft.comment?.nodeId === comment.nodeId;
  if (!missed.comments.some(isIt)) return false;
  const comments = missed.comments.flatMap((draft) =>
    !isIt(draft) ? draft : text.trim() ? { ...draft, text: text + splitQuotes(draft.text).quotes } : [],
  );
  decision.log('dispatch.revised', {});
  if (mentionsUs(decision, text)) sendMissed(decision, session, { ...missed, comments }, comment.nodeId);
  else keep(decision, session, { ...missed, comments });
  return true;
}

function sendMissed(
  decision: Decision,
  session: WantedSession,
  missed = missedBy(decision, session),
  addressed?: string,
): void {
  if (!session.hasMissed) return;
  if (missed.leftOut > 0)
    tellAgent(decision, `${missed.leftOut} earlier comments that did not mention you are left out for length.`, 'Note');
  for (const draft of missed.comments) {
    const aside = draft.comment?.nodeId === addressed ? '' : 'Not addressed to you, for context: ';
    send(decision, session, { ...draft, heading: aside + draft.heading, isAside: aside ? true : undefined });
  }
  keep(decision, session, undefined);
}

function missedBy({ circumstances }: Decision, session: WantedSession): Missed {
  return (session.hasMissed && circumstances.missed) || { comments: [], leftOut: 0 };
}

function keep(decision: Decision, session: WantedSession, missed: Missed | undefined): void {
  session.hasMissed = missed && true;
  decision.effects.push({ type: 'missed', missed });
}
