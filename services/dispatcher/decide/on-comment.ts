import type { Config } from '../../../libs/config/schema.ts';
import { isAuthorized, isEarlier } from '../../../libs/domain/hearing.ts';
import type { CommentEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { ThreadEntry } from '../../../libs/domain/message.ts';
import type { Refusal } from '../../../libs/domain/notice.ts';
import type { ControlCommand } from '../../../libs/domain/record.ts';
import { type Actor, placeOf } from '../../../libs/domain/work-item.ts';
import { isSelfAuthored } from '../../../libs/text/marker.ts';
import { readComment } from '../../../libs/text/read-comment.ts';
import { applyCommand } from './apply-command.ts';
import type { Decision } from './decision.ts';
import { renewCiRounds } from './on-checks.ts';
import { orderingId, startsByItself } from './ordering.ts';
import { onSaid } from './process/on-said.ts';
import { notePullBeforeStart } from './pulls.ts';
import { commentHeading, isVerdict, withQuotes } from './remarks.ts';
import { refusesForBacklog, send } from './send.ts';
import { beginSession } from './session-changes.ts';

type Keywords = Config['routing']['control']['keywords'];

const NO_KEYWORDS: Keywords = {
  start: '',
  stop: '',
  pause: '',
  resume: '',
  cleanup: '',
  execute: '',
  do: '',
  contribute: '',
};
const REMEMBERED_REFUSALS = 20;

export function onComment(decision: Decision, event: CommentEvent): void {
  const { actor } = event;
  const dropped = { action: event.origin.action, actor: actor?.login };
  if (isSelfAuthored(event.body)) {
    decision.log('routing.dropped', { ...dropped, reason: 'self-authored' });
    return;
  }
  if (!isAuthorized(actor, decision.settings.authorizedUsers)) {
    decision.log('routing.dropped', { ...dropped, reason: 'unauthorized-actor' });
    return;
  }

  const { adopt, requestedAt = 0 } = decision.openSession ?? {};
  if (adopt && event.origin.source === 'poll' && isEarlier(event.at, requestedAt)) {
    // An imported session had this from the Python tool.
    decision.log('dispatch.dropped', { reason: 'already-briefed' });
    return;
  }
  if (event.delivers && !decision.openSession) notePullBeforeStart(decision.record, event.item);
  const { text, removed, commands, mentioned, hasOtherText } = readComment(event.body, keywordsFor(decision, actor));
  if (removed.length > 0) decision.log('routing.text_removed', { removed, actor: actor.login });
  const heading = commentHeading({ ...event, kind: event.comment.kind }, actor.login);
  const whole = withQuotes(text, event.repliesTo, decision.settings);
  const said = { nodeId: event.comment.nodeId, heading, text: whole, writtenAt: event.at };
  // These two change nothing about the session, so they go with any command.
  const [keyword, secondCommand] = commands.filter((each) => each !== 'execute' && each !== 'contribute');
  const command = keyword === 'do' ? 'start' : keyword;
  if (commands.includes('contribute')) declineContribution(decision, event);

  if (secondCommand) {
    decision.log('control.ambiguous', { actor: actor.login, commands });
    refuse(decision, event, 'ambiguous');
    return;
  }
  if (command) {
    const commentId = orderingId(event.comment);
    const control = { command, source: 'comment', actor: actor.login, at: event.at, commentId } as const;
    const result = applyCommand(decision, control, event, said);
    if (result.effect === 'rejected' && isWorthTelling(decision, command, result.reason))
      refuse(decision, event, result.reason);
    if (keyword === 'do' && result.effect === 'spawned' && decision.openSession) {
      decision.openSession.isPlain = true;
      decision.record.process = undefined;
    }
    // What a person wrote around a command is still for the agent. A new session has it in its briefing.
    if ((hasOtherText || isVerdict(event)) && decision.openSession && result.effect !== 'spawned')
      forward(decision, event, said);
  } else if (!actor.isBot && startsByItself(decision, event, 'activity')) {
    beginSession(decision, event, said);
  } else {
    if (mentioned.includes('start') && !decision.openSession) {
      decision.log('control.rejected', { command: 'start', actor: actor.login, reason: 'mid-sentence' });
      refuse(decision, event, 'mid-sentence');
    }
    forward(decision, event, said);
  }
  onSaid(decision, event, commands.includes('execute') ? 'execute' : 'feedback');
}

function declineContribution(decision: Decision, { item }: CommentEvent): void {
  if (decision.record.toldNoContribute) return;
  decision.record.toldNoContribute = true;
  const { contribute, start, do: once } = decision.settings.control.keywords;
  const body = `\`${contribute}\` is not offered. Comment \`${start}\` to start work, or \`${once}\` for one task with no process.`;
  decision.notify({ kind: 'report', topic: 'contribute', body }, item);
}

/** An authorized bot is heard, but it gives no commands. */
function keywordsFor({ settings: { control } }: Decision, actor: Actor): Keywords {
  return control.enabled && !actor.isBot ? control.keywords : NO_KEYWORDS;
}

/** An overtaken command is only logged, unless it leaves its author waiting for a session. A reset posts nothing. */
function isWorthTelling({ openSession, record }: Decision, command: ControlCommand, reason: Refusal): boolean {
  return reason !== 'stale' || (command === 'start' && !openSession && record.control?.command !== 'reset');
}

function refuse(decision: Decision, { comment, item }: CommentEvent, reason: Refusal): void {
  const { autoExecuteLabel: label, control } = decision.settings;
  decision.notify({ kind: 'command-refused', reason, comment, label, startKeyword: control.keywords.start }, item);
}

function forward(decision: Decision, event: CommentEvent, { heading, text }: ThreadEntry): void {
  const { record, openSession: session } = decision;
  const { comment, origin, actor: author, at: writtenAt } = event;
  if (!text.trim() && !isVerdict(event)) {
    decision.log('dispatch.dropped', { reason: 'empty' });
  } else if (!session) {
    record.refusedBeforeStart = [...record.refusedBeforeStart, comment.nodeId].slice(-REMEMBERED_REFUSALS);
    decision.log('dispatch.dropped', { reason: 'awaiting-start' });
  } else if (session.told.includes(comment.nodeId)) {
    decision.log('dispatch.dropped', { reason: 'already-briefed' });
  } else if (event.reviewId && session.startReview?.id === event.reviewId) {
    session.told.push(comment.nodeId);
    session.startReview.rest.push({ nodeId: comment.nodeId, heading, text, writtenAt });
    decision.log('dispatch.dropped', { reason: 'already-briefed' });
  } else if (!refusesForBacklog(decision, session, event.item)) {
    if (!session.briefed && !isEarlier(session.requestedAt, writtenAt)) session.told.push(comment.nodeId);
    if (!author?.isBot) renewCiRounds(session, writtenAt);
    const place = placeOf(event.item);
    send(decision, session, { kind: 'comment', heading, text, author, comment, place, origin, writtenAt });
  }
}
