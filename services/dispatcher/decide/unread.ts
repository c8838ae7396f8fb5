import type { MessageTrace } from '../../../libs/domain/message.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { workItemId } from '../../../libs/domain/work-item.ts';
import type { Decision } from './decision.ts';
import { tellRepliesLostToClose, wasDropped } from './operator/undelivered.ts';

// What a closed session left unread is named on the ticket, unless a later session's briefing brings it to an agent.

/** One notice for each ticket that the comments were written on. */
export function tellUnread(decision: Decision, all: MessageTrace[]): void {
  const { record, openSession: session } = decision;
  if (session && !session.briefed) {
    session.leftOver = [...(session.leftOver ?? []), ...all];
    return;
  }
  const isInBriefing = ({ comment }: MessageTrace): boolean => !!comment && !!session?.told.includes(comment.nodeId);
  const untold = all.filter(({ id }) => !wasDropped(decision, id));
  const carried = untold.filter((message) => message.kind === 'comment' && isInBriefing(message));
  if (carried.length > 0) record.leftInBriefing = [...(record.leftInBriefing ?? []), ...carried];
  const dropped = untold.filter((message) => !isInBriefing(message));
  tellRepliesLostToClose(decision, dropped);
  const unread = dropped.filter(({ kind }) => kind === 'comment');
  for (const message of unread) decision.react(message, 'error');
  for (const [id, place] of new Map(unread.map(({ place }) => [workItemId(place), place]))) {
    const comments = unread.flatMap((each) => (workItemId(each.place) === id && each.comment) || []);
    if (comments.length > 0) decision.notify({ kind: 'undelivered', comments }, place);
  }
}

/** Once the session that `before` had is briefed or closed. */
export function settleLeftOver(decision: Decision, before: WorkItemRecord): void {
  const { session } = decision.record;
  const leftOver = before.session?.leftOver;
  if (!leftOver || (decision.openSession && !session?.briefed)) return;
  if (session) session.leftOver = undefined;
  tellUnread(decision, leftOver);
}

/** After a close, which may be that of the session whose briefing was to bring them. */
export function settleLeftInBriefing(decision: Decision): void {
  const { leftInBriefing } = decision.record;
  decision.record.leftInBriefing = undefined;
  if (leftInBriefing) tellUnread(decision, leftInBriefing);
}
