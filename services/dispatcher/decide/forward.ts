import { isEarlier } from '../../../libs/domain/hearing.ts';
import type { CommentEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { ThreadEntry } from '../../../libs/domain/message.ts';
import { placeOf } from '../../../libs/domain/work-item.ts';
import type { Decision } from './decision.ts';
import { filesOf } from './files.ts';
import { forgetReposted, isRepostOfResent } from './give-ups.ts';
import { sendOrKeep } from './missed.ts';
import { renewCiRounds } from './on-checks.ts';
import { isVerdict, splitQuotes } from './remarks.ts';
import { refusesForBacklog, rememberVersion } from './send.ts';

const REMEMBERED_REFUSALS = 20;

/** Gives an authorized person's words to the agent, unless there is none or it has them already. */
export function forward(decision: Decision, event: CommentEvent, { heading, text }: ThreadEntry): void {
  const { record, openSession: session } = decision;
  const { comment, origin, actor: author, at: writtenAt } = event;
  if (!text.trim() && !isVerdict(event) && !event.attachments?.length) {
    decision.log('dispatch.dropped', { reason: 'empty' });
  } else if (!session) {
    record.refusedBeforeStart = [...record.refusedBeforeStart, comment.nodeId].slice(-REMEMBERED_REFUSALS);
    decision.log('dispatch.dropped', { reason: 'awaiting-start' });
  } else if (session.told.includes(comment.nodeId)) {
    decision.log('dispatch.dropped', { reason: 'already-briefed' });
  } else if (isRepostOfResent(session, { heading, text }, writtenAt)) {
    decision.log('dispatch.dropped', { reason: 'already-resent' });
    const body = `[This comment](${comment.url}) repeats one that the-loop had given up on and has since sent again, so the agent gets those words once.`;
    decision.notify({ kind: 'report', topic: 'resent', body }, event.item);
  } else if (event.reviewId && session.startReview?.id === event.reviewId) {
    session.told.push(comment.nodeId);
    session.startReview.rest.push({ nodeId: comment.nodeId, heading, text, writtenAt });
    decision.log('dispatch.dropped', { reason: 'already-briefed' });
  } else if (!refusesForBacklog(decision, session, event.item)) {
    if (!session.briefed && !isEarlier(session.requestedAt, writtenAt)) session.told.push(comment.nodeId);
    rememberVersion(decision, comment.nodeId, splitQuotes(text).text, writtenAt);
    forgetReposted(decision, { heading, text });
    const place = placeOf(event.item);
    const draft = {
      heading,
      text,
      author,
      comment,
      place,
      origin,
      writtenAt,
      files: filesOf(event.attachments, place, comment),
    };
    sendOrKeep(decision, session, event, { ...draft, kind: 'comment' });
    if (!author?.isBot) renewCiRounds(session, writtenAt);
  }
}
