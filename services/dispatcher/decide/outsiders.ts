import type { AssignmentEvent, CommentEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import { placeOf } from '../../../libs/domain/work-item.ts';
import type { Decision } from './decision.ts';

/** A colleague would wait for an answer, so ingest finds out whether this is one, and tells them once. */
export function tellIfCollaborator(decision: Decision, event: CommentEvent | AssignmentEvent): void {
  const { actor, item } = event;
  if (!actor || actor.isBot) return;
  const what =
    event.type === 'comment'
      ? `[This ${event.reviewId ? 'review' : 'comment'}](${event.comment.url})`
      : 'The assignment';
  const body = `${what} was not acted on, because \`${actor.login}\` is not among those whom the-loop obeys in this repository. The operator can add them to \`authorizedUsers\`; until then, someone who is authorized can repeat it.`;
  const notice = {
    ref: decision.ref,
    place: placeOf(item),
    content: { kind: 'report', topic: 'not-authorized', body },
  } as const;
  const isKnown = event.type === 'comment' && event.isByCollaborator === true;
  decision.effects.push({ type: 'lookup', lookup: { kind: 'collaborator', actorId: actor.id, isKnown, notice } });
}
