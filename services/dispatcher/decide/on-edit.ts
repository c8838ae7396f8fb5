import { isAuthorized, isByAuthorizedUser, isEarlier } from '../../../libs/domain/hearing.ts';
import type { CommentEdit, TicketEdit } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Briefing, Message } from '../../../libs/domain/message.ts';
import type { WantedSession } from '../../../libs/domain/record.ts';
import { openRequests } from '../../../libs/domain/request.ts';
import { textOf } from '../../../libs/domain/ticket-text.ts';
import { digestOf, type Version } from '../../../libs/domain/versions.ts';
import { placeOf } from '../../../libs/domain/work-item.ts';
import { platformOf } from '../../../libs/platform/registry.ts';
import { isMarked } from '../../../libs/text/marker.ts';
import { readComment } from '../../../libs/text/read-comment.ts';
import { refuse } from './answers.ts';
import type { Decision } from './decision.ts';
import { filesOf } from './files.ts';
import { editMissed } from './missed.ts';
import { commentHeading, splitQuotes } from './remarks.ts';
import { isRequestVerb, refuseEditedAnswer } from './requests/on-answer.ts';
import { refusesForBacklog, rememberVersion, send } from './send.ts';

// What still waits is changed in place. What the agent may have read is followed by its new text. No edit is a command.

const NO_COMMAND = 'This replaces the earlier text, and runs no command';

export function onCommentEdit(decision: Decision, event: CommentEdit): void {
  const { openSession: session, settings, circumstances, record } = decision;
  const { actor, author, comment, isDeleted } = event;
  const drop = (reason: string): void => decision.log('dispatch.dropped', { reason });
  if (isMarked(event.body) || !isAuthorized(author, settings.authorizedUsers)) {
    decision.log('routing.dropped', { level: 'debug', action: event.origin.action, reason: 'not-delivered' });
    return;
  }
  const { text, commands } = readComment(isDeleted ? '' : event.body, settings.control.keywords);
  if (!session) {
    drop('awaiting-start');
    const isMendedStart = commands.includes('start') && settings.control.enabled && !record.control && !author.isBot;
    if (isMendedStart) refuse(decision, event, 'edited');
    return;
  }
  const { briefing, isBriefingUnsent, waiting = [], sent = 0 } = circumstances.told ?? {};
  const briefed = briefing?.thread.find(({ nodeId }) => nodeId === comment.nodeId);
  const isUnknown = !briefed && !circumstances.told?.versions[comment.nodeId];
  const reason = whyNotNews(decision, session, event, comment.nodeId, text, briefed && splitQuotes(briefed.text).text);
  if (reason) {
    drop(reason);
    return;
  }
  if (editMissed(decision, session, event, text)) return;
  const files = isDeleted ? undefined : filesOf(event.attachments, event.item, comment);
  if (actor && !actor.isBot && commands.some(isRequestVerb) && openRequests(session).length > 0)
    refuseEditedAnswer(decision, event, actor);
  const isIt = (message: Message): boolean => message.kind === 'comment' && message.comment?.nodeId === comment.nodeId;
  const isGone = !text.trim();
  if (briefing && briefed)
    decision.effects.push({ type: 'briefing', briefing: withEdits(briefing, { [comment.nodeId]: text }) });
  record.givenUp = record.givenUp.flatMap((giveUp) =>
    !isIt(giveUp.message) ? giveUp : isGone ? [] : { ...giveUp, message: edited(giveUp.message, text) },
  );
  const unsent = waiting.slice(sent).findLast(isIt);
  if (unsent) {
    revise(decision, session, { ...edited(unsent, text), files, isDeleted: isGone || undefined });
  } else if (!session.briefed && session.told.includes(comment.nodeId)) {
    session.earlyEdits = { ...session.earlyEdits, [comment.nodeId]: text };
  } else if (briefed && isBriefingUnsent) {
    revise(decision, session, waiting[0]);
  } else if (isGone || actor?.isBot || record.givenUp.some(({ message }) => isIt(message))) {
    // A bot rewrites its summary at every push.
    drop(isGone ? 'deleted' : 'not-resent');
  } else if (!refusesForBacklog(decision, session, event.item)) {
    const heading = `Edited: ${commentHeading({ ...event, kind: comment.kind }, author.login)}. ${NO_COMMAND}`;
    // It may have overtaken the comment itself, whose older text must not follow.
    if (isUnknown) session.told.push(comment.nodeId);
    const { origin, at: writtenAt } = event;
    const place = placeOf(event.item);
    send(decision, session, {
      kind: 'comment',
      heading,
      text,
      author: actor,
      comment,
      place,
      origin,
      writtenAt,
      files,
    });
  }
}

/** Each part is judged alone: mending the title does not approve what an outsider did to the description. */
export function onTicketEdit(decision: Decision, event: TicketEdit): void {
  const { openSession: session, circumstances } = decision;
  const { actor, origin, at: writtenAt } = event;
  if (!session || event.delivers) {
    decision.log('dispatch.dropped', { level: 'debug', reason: session ? 'not-the-ticket' : 'awaiting-start' });
    return;
  }
  const { isBriefingUnsent, waiting = [] } = circumstances.told ?? {};
  let briefing: Briefing | undefined = circumstances.told?.briefing;
  const whose = isByAuthorizedUser(event.ticket, decision.settings)
    ? ''
    : ' (its author, not an authorized user, may have changed it too)';
  for (const part of event.parts) {
    const [text, field] = [textOf(event, part), part === 'title' ? 'title' : 'body'] as const;
    const reason = whyNotNews(decision, session, event, part, text, briefing?.[field]);
    if (reason || actor?.isBot) {
      decision.log('dispatch.dropped', { reason: reason ?? 'not-resent' });
      continue;
    }
    briefing &&= withEdits(briefing, { [part]: text });
    if (!session.briefed) session.earlyEdits = { ...session.earlyEdits, [part]: text };
    if (!session.briefed || isBriefingUnsent || refusesForBacklog(decision, session, event.item)) continue;
    const heading = `Edited: the ticket's ${part}, by ${actor?.login}${whose}. ${NO_COMMAND}`;
    const place = placeOf(event.item);
    const files = part === 'description' && !whose ? filesOf(event.ticket.attachments, place) : undefined;
    send(decision, session, { kind: 'comment', heading, text, author: actor, place, origin, writtenAt, files });
  }
  if (!briefing || briefing === circumstances.told?.briefing) return;
  decision.effects.push({ type: 'briefing', briefing });
  if (isBriefingUnsent) revise(decision, session, waiting[0]);
}

/** `edits` are by node id or part of the ticket. An empty comment is gone. */
export function withEdits(briefing: Briefing, edits: Record<string, string> = {}): Briefing {
  const thread = briefing.thread.flatMap((entry) => {
    const text = edits[entry.nodeId ?? ''];
    return text === undefined ? entry : text.trim() ? edited(entry, text) : [];
  });
  return { ...briefing, title: edits.title ?? briefing.title, body: edits.description ?? briefing.body, thread };
}

function edited<Said extends { text: string }>(said: Said, text: string): Said {
  return { ...said, text: text + splitQuotes(said.text).quotes };
}

/** An outsider's edit is remembered too, so that a poll which cannot tell who made it does not bring it again. */
function whyNotNews(
  decision: Decision,
  session: WantedSession,
  event: CommentEdit | TicketEdit,
  name: string,
  text: string,
  briefed: string | undefined,
): 'stale' | 'unchanged' | 'unauthorized-actor' | 'unknown-editor' | undefined {
  const versions = { ...decision.circumstances.told?.versions, ...session.versions };
  const before: Partial<Version> = versions[name] ?? { digest: briefed && digestOf(briefed) };
  if (isEarlier(event.at, before.at ?? session.requestedAt)) return 'stale';
  if (before.digest === digestOf(text)) {
    // Its time still outdates an earlier edit that has yet to arrive.
    rememberVersion(decision, name, text, event.at, before.unapproved);
    return 'unchanged';
  }
  // Ticking a box is an edit too, but approves nothing around it.
  const words = digestOf(text.replace(/\[x\]/gi, '[ ]'));
  const { authorizedUsers } = decision.settings;
  const isApproved = isAuthorized(event.actor, authorizedUsers) && before.unapproved !== words;
  const isInDoubt = event.couldBe?.some((person) => !isAuthorized(person, authorizedUsers));
  rememberVersion(decision, name, text, event.at, isApproved && !isInDoubt ? undefined : words);
  if (!isApproved) return 'unauthorized-actor';
  if (!isInDoubt) return undefined;
  // A description that is new to us need not have been edited.
  if (!event.actor?.isBot && (event.type === 'comment-edit' || before.digest)) tellOfDoubt(decision, event);
  return 'unknown-editor';
}

function tellOfDoubt(decision: Decision, event: CommentEdit | TicketEdit): void {
  const what = event.type === 'comment-edit' ? `[this comment](${event.comment.url})` : 'the description';
  const body =
    `The agent was not given the edit of ${what}. Without a webhook, ${platformOf(event.item).title} does not say who ` +
    'made an edit, and not everyone who can edit here is authorized. If it is yours, post it as a new comment.';
  decision.notify({ kind: 'report', topic: 'unknown-editor', body }, event.item);
}

/** It makes a runner that has read the old words, but not yet sent them, read again. */
function revise(decision: Decision, { runner }: WantedSession, message: Message | undefined): void {
  if (!message) return;
  decision.effects.push({ type: 'revision', runner, message });
  decision.log('dispatch.revised', { message_id: message.id });
}
