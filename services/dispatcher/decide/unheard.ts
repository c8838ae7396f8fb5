import { isAuthorized, isHeard } from '../../../libs/domain/hearing.ts';
import type { CommentEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Actor } from '../../../libs/domain/work-item.ts';
import { isMarked } from '../../../libs/text/marker.ts';
import { readComment } from '../../../libs/text/read-comment.ts';
import { refuse } from './answers.ts';
import type { Decision } from './decision.ts';
import { keywordsFor } from './keywords.ts';
import { tellIfCollaborator } from './outsiders.ts';
import { mentionsUs } from './triggers.ts';

// Comments that are not acted on, and who is told of that.

/** Undefined for a comment of our own or an outsider's, which is dropped here. */
export function heardAuthor(decision: Decision, event: CommentEvent): Actor | undefined {
  const { actor } = event;
  const dropped = { action: event.origin.action, actor: actor?.login };
  if (isMarked(event.body)) {
    decision.log('routing.dropped', { ...dropped, reason: 'self-authored' });
    tellOfMarker(decision, event);
    return undefined;
  }
  if (isAuthorized(actor, decision.settings.authorizedUsers)) return actor;
  decision.log('routing.dropped', { ...dropped, reason: 'unauthorized-actor' });
  if (expectsAnswer(decision, event)) tellIfCollaborator(decision, event);
  return undefined;
}

/** A command, a call on our account, or a review of what an agent is working on. */
function expectsAnswer(decision: Decision, { actor, body, reviewId }: CommentEvent): boolean {
  if (!actor) return false;
  if (decision.openSession && reviewId) return true;
  const { mention, mentionOnly } = decision.settings.triggers;
  return (
    ((mention || mentionOnly) && mentionsUs(decision, body)) ||
    readComment(body, keywordsFor(decision, actor)).commands.length > 0
  );
}

/** It may have been dealt with long ago, so it is not acted on. Its author may be waiting all the same. */
export function onLateComment(decision: Decision, event: CommentEvent, reason: 'too-old' | 'before-reset'): void {
  if (!event.actor || event.actor.isBot || !isHeard(event, decision.settings)) return;
  const { commands } = readComment(event.body, keywordsFor(decision, event.actor));
  if (commands.length > 0 || (reason === 'too-old' && decision.openSession)) refuse(decision, event, reason);
}

/** Once for each account: it may be another installation's, which would answer in kind. */
function tellOfMarker(decision: Decision, event: CommentEvent): void {
  const { ownAccount, record, settings } = decision;
  const { actor } = event;
  if (!ownAccount || !isAuthorized(actor, settings.authorizedUsers) || actor.isBot) return;
  if (actor.id === ownAccount || record.toldOfMarker?.includes(actor.id) || !record.session) return;
  record.toldOfMarker = [...(record.toldOfMarker ?? []), actor.id];
  refuse(decision, event, 'marked');
}
