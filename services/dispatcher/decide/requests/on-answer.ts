import { lendsToken } from '../../../../libs/config/settings.ts';
import type { ChoreEvent } from '../../../../libs/domain/inbox/inbox-event.ts';
import type { ActionOf, OperatorEvent, OperatorResult } from '../../../../libs/domain/inbox/operator-events.ts';
import type { CommentEvent } from '../../../../libs/domain/inbox/ticket-events.ts';
import {
  openRequests,
  type Reply,
  type Request,
  type RequestVerb,
  requestVerbSchema,
} from '../../../../libs/domain/request.ts';
import { type Actor, placeOf } from '../../../../libs/domain/work-item.ts';
import { cleanText } from '../../../../libs/text/clean-text.ts';
import { acknowledge, type Said } from '../answers.ts';
import type { Decision } from '../decision.ts';
import { orderingId, precedes } from '../ordering.ts';
import { rule, tellSettled } from './book.ts';
import { howToAnswer, readRuling, splitCode } from './read-ruling.ts';

/** In one comment, and waiting for one request. */
const MOST_ANSWERS = 10;

export function isRequestVerb(command: string): command is RequestVerb {
  return requestVerbSchema.safeParse(command).success;
}

/** Settles what an authorized person's comment answers. Returns whether it is for the agent instead. */
export function onAnswers(
  decision: Decision,
  event: CommentEvent,
  actor: Actor,
  lines: readonly { command: RequestVerb; words: string }[],
): boolean {
  const { comment, at } = event;
  const { settings, circumstances } = decision;
  if (event.isEdited) {
    refuseEditedAnswer(decision, event, actor);
    return false;
  }
  // Such an agent could answer its own requests.
  if (settings.sandbox.enabled && lendsToken(circumstances.config, settings) && actor.id === decision.ownAccount) {
    refuseAnswer(
      decision,
      { ...event, actor },
      'the agent is given the token of this account; answer from another, or on the host',
    );
    return false;
  }
  if (new Set(lines.map(({ words }) => splitCode(words).code)).size < lines.length) {
    refuseAnswer(decision, { ...event, actor }, 'it answers one request more than once');
    return false;
  }
  const replies = lines
    .slice(0, MOST_ANSWERS)
    .map(({ command: verb, words }) => ({ verb, words, actor, comment, at, place: placeOf(event.item) }));
  return replies.map((reply) => onReply(decision, reply)).includes(true);
}

export function refuseEditedAnswer(decision: Decision, said: Said, actor: Actor): void {
  refuseAnswer(decision, { ...said, actor }, 'an edited comment answers nothing; post the command as a new one');
}

function refuseAnswer(decision: Decision, { comment, item, actor }: Said & { actor: Actor }, reason: string): void {
  const open = openRequests(decision.openSession);
  const how = open.length > 0 ? ` To answer:\n\n${howToAnswer(open, decision.settings.control.keywords)}` : '';
  decision.log('request.refused', { actor: actor.login, reason });
  const body = `[This comment](${comment.url}) settled nothing, because ${reason}.${how}`;
  decision.notify({ kind: 'report', topic: 'answer-refused', body }, item);
}

function onReply(decision: Decision, reply: Reply): boolean {
  const { openSession: session } = decision;
  const { verb, actor, comment, place: item } = reply;
  const refuse = (reason: string): false => {
    refuseAnswer(decision, { comment, item, actor }, reason);
    return false;
  };
  if (!session) return refuse('there is no session here');
  const { code, rest } = splitCode(reply.words);
  // The agent's own question, asked with our verb, takes any comment for its answer.
  if (
    verb === 'answer' &&
    session.askedAt !== undefined &&
    openRequests(session).length === 0 &&
    !session.approvals?.settled.some((each) => each.code === code)
  )
    return true;
  const found = code ? byCode(decision, code) : byTime(decision, reply);
  if (typeof found === 'string') return refuse(found);
  if (!found.posted && !code && session.approvals) {
    session.approvals.early = [...(session.approvals.early ?? []), reply].slice(0, MOST_ANSWERS);
    return false;
  }
  const reading = readRuling(found, verb, rest);
  if ('problem' in reading) return refuse(reading.problem);
  const how = rule(
    decision,
    session,
    found,
    { ...reading.ruling, by: actor.login },
    { via: 'ticket', isStanding: reading.isStanding },
  );
  acknowledge(decision, { comment, item }, `Request \`${found.code}\` was ${how}.`);
  return false;
}

/** The open request, or why there is none. */
function byCode({ openSession: session }: Decision, code: string): Request | string {
  const how = session?.approvals?.settled.findLast((each) => each.code === code)?.how;
  return (
    openRequests(session).find((each) => each.code === code) ??
    (how ? `request \`${code}\` was already ${how}` : 'no open request has that code')
  );
}

/** Only if its author can have meant no other. */
function byTime({ openSession: session }: Decision, { at, comment }: Reply): Request | string {
  const [request, another] = openRequests(session);
  if (!request) return 'no request is open';
  if (another) return 'several requests are open, and it names none';
  const { posted } = request;
  if (!posted) return request;
  if (!precedes(posted, { at, commentId: orderingId(comment) }))
    return 'it names no request, and was written before the open one was posted';
  const wasOpenThen = session?.approvals?.settled.some((each) => each.at >= at + 1000);
  return wasOpenThen ? 'it names no request, and another was open when it was written' : request;
}

export function onRequestPosted(
  decision: Decision,
  { code, kind: _, ...posted }: Extract<ChoreEvent['chore'], { kind: 'request-posted' }>,
): void {
  const approvals = decision.openSession?.approvals;
  if (!approvals) return;
  const request = approvals.requests.find((each) => each.code === code);
  if (request) request.posted = posted;
  const { early = [] } = approvals;
  approvals.early = undefined;
  for (const reply of early) onReply(decision, reply);
}

/** Nobody can answer what nobody saw. */
export function onRequestUnposted(decision: Decision, code: string): void {
  const session = decision.openSession;
  const request = openRequests(session).find((each) => each.code === code);
  const ruling = { verb: 'deny', by: 'the-loop', words: 'it could not be posted on the ticket' } as const;
  if (session && request) rule(decision, session, request, ruling, { via: 'service' });
}

/** Once for each person and request: a review may have many comments. */
export function showHowToAnswer(decision: Decision, { comment, item, actor }: CommentEvent): void {
  if (!actor || actor.isBot) return;
  const unshown = openRequests(decision.openSession).filter(({ hinted }) => !hinted?.includes(actor.id));
  if (unshown.length === 0) return;
  for (const request of unshown) request.hinted = [...(request.hinted ?? []), actor.id];
  const fate = unshown.some(({ dialogId }) => dialogId)
    ? 'reaches the agent once its request is settled, and'
    : 'goes to the agent, but';
  const how = howToAnswer(unshown, decision.settings.control.keywords);
  decision.notify(
    {
      kind: 'report',
      topic: 'how-to-answer',
      body: `[This comment](${comment.url}) ${fate} answers no request. To do that:\n\n${how}`,
    },
    item,
  );
}

/** From the command line or the API. The name is the operator's own word, and is shown as that. */
export function settleByOperator(
  decision: Decision,
  { actor }: OperatorEvent,
  action: ActionOf<'settle'>,
): OperatorResult {
  const session = decision.openSession;
  if (!session) return { effect: 'rejected', reason: 'no-session' };
  const found = byCode(decision, action.code);
  if (typeof found === 'string') return { effect: 'rejected', reason: found };
  const reading = readRuling(found, action.ruling, cleanText(action.words).text.trim());
  if ('problem' in reading) return { effect: 'rejected', reason: reading.problem };
  const how = rule(
    decision,
    session,
    found,
    { ...reading.ruling, by: `the operator ${actor}` },
    { via: 'host', isStanding: reading.isStanding },
  );
  tellSettled(decision, found, how);
  return { effect: 'recorded', subject: how.replaceAll('`', '') };
}
