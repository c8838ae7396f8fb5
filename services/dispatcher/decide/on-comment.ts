import { isEarlier } from '../../../libs/domain/hearing.ts';
import type { CommentEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { ThreadEntry } from '../../../libs/domain/message.ts';
import { controlCommandSchema } from '../../../libs/domain/record.ts';
import type { Actor } from '../../../libs/domain/work-item.ts';
import { type CommentReading, readComment } from '../../../libs/text/read-comment.ts';
import { answerCommand, refuse } from './answers.ts';
import { applyCommand } from './apply-command.ts';
import { type Picked, pick, refuseChoice } from './choices.ts';
import type { Decision } from './decision.ts';
import { forward } from './forward.ts';
import { answerInquiry, hintAtCommand, isInquiry } from './inquiries.ts';
import { askToInterrupt, INTERRUPTED } from './interrupt.ts';
import { keywordsFor } from './keywords.ts';
import { orderingId, startsByItself } from './ordering.ts';
import { onSaid } from './process/on-said.ts';
import { notePullBeforeStart } from './pulls.ts';
import { commentHeading, isVerdict, withQuotes } from './remarks.ts';
import { isRequestVerb, onAnswers, showHowToAnswer } from './requests/on-answer.ts';
import { beginSession } from './session-changes.ts';
import { mentionsUs, optedIn, withCommandSpelt } from './triggers.ts';
import { heardAuthor } from './unheard.ts';

export function onComment(decision: Decision, event: CommentEvent): void {
  const actor = heardAuthor(decision, event);
  if (!actor) return;

  const { adopt, requestedAt = 0 } = decision.openSession ?? {};
  if (adopt && event.origin.source === 'poll' && isEarlier(event.at, requestedAt)) {
    // An imported session had this from the Python tool.
    decision.log('dispatch.dropped', { reason: 'already-briefed' });
    return;
  }
  if (event.delivers && !decision.openSession) notePullBeforeStart(decision.record, event.item);
  const body = actor.isBot ? event.body : withCommandSpelt(decision, event.body);
  const reading = readComment(body, keywordsFor(decision, actor));
  const { text, removed, commands, mentioned, hasOtherText } = reading;
  if (removed.length > 0) decision.log('routing.text_removed', { removed, actor: actor.login });
  const heading = commentHeading({ ...event, kind: event.comment.kind }, actor.login);
  const whole = withQuotes(text, event.repliesTo, decision.settings);
  const said = { nodeId: event.comment.nodeId, heading, text: whole, writtenAt: event.at };
  if (steer(decision, event, actor, reading, said)) {
    onSaid(decision, event, 'feedback');
    return;
  }
  for (const inquiry of commands.filter(isInquiry)) answerInquiry(decision, event, inquiry);
  if (commands.length > 0 && commands.every(isInquiry) && !hasOtherText && !isVerdict(event)) return;
  if (commands.length === 0) hintAtCommand(decision, event, keywordsFor(decision, actor));

  // These change nothing about the session, so they go with any command.
  const [keyword, secondCommand] = commands.filter(
    (each) => each !== 'execute' && each !== 'contribute' && each !== 'help' && each !== 'status',
  );
  const isCalled = decision.settings.triggers.mention && !actor.isBot && mentionsUs(decision, event.body);
  const isStart = keyword === 'do' || (!keyword && isCalled && !decision.openSession);
  const command = isStart ? 'start' : controlCommandSchema.options.find((each) => each === keyword);
  if (commands.includes('contribute')) declineContribution(decision, event);

  if (secondCommand || (keyword && !command)) {
    decision.log('control.ambiguous', { actor: actor.login, commands });
    refuse(decision, event, 'ambiguous');
    return;
  }
  const picked: Picked =
    keyword && command === 'start'
      ? pick(decision, body, decision.settings.control.keywords[keyword])
      : { outcome: 'none' };
  if (picked.outcome === 'refused') {
    refuseChoice(decision, event, picked.why);
    return;
  }
  if (reading.hasOptions && picked.outcome === 'none') {
    decision.log('control.rejected', { command: commands[0], actor: actor.login, reason: 'options' });
    refuse(decision, event, 'options');
    return;
  }
  if (reading.doubtful.some((each) => !commands.includes(each)) && !command) {
    decision.log('control.rejected', { command: reading.doubtful[0], actor: actor.login, reason: 'in-mail' });
    refuse(decision, event, 'in-mail');
  }
  if (command) {
    const commentId = orderingId(event.comment);
    const control = { command, source: 'comment', actor: actor.login, at: event.at, commentId } as const;
    const choice = picked.outcome === 'picked' ? picked.choice : undefined;
    const trigger = { ...(isCalled ? optedIn(decision, event) : event), choice };
    const result = applyCommand(decision, control, trigger, said);
    answerCommand(decision, event, command, result);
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
    if (text.trim()) showHowToAnswer(decision, event);
  }
  onSaid(decision, event, commands.includes('execute') ? 'execute' : 'feedback');
}

/** Deals with a comment that answers requests or interrupts, and says whether it is one. Their words may name other commands. */
function steer(
  decision: Decision,
  event: CommentEvent,
  actor: Actor,
  reading: CommentReading<string>,
  said: ThreadEntry,
): boolean {
  const { lines, hasOtherLines, hasOtherText } = reading;
  const session = decision.openSession;
  const answers = lines.flatMap(({ command, words }) => (isRequestVerb(command) ? { command, words } : []));
  if (answers.length > 0 && answers.length === lines.length) {
    const saysMore = onAnswers(decision, event, actor, answers);
    if (session && (saysMore || hasOtherLines)) forward(decision, event, said);
    return true;
  }
  if (lines.length !== 1 || lines[0]?.command !== 'interrupt') return false;
  if (session) askToInterrupt(decision, session, actor.login, event);
  else refuse(decision, event, 'no-session');
  if (session && hasOtherText) forward(decision, event, { ...said, heading: `${INTERRUPTED} ${said.heading}` });
  return true;
}

function declineContribution(decision: Decision, { item }: CommentEvent): void {
  if (decision.record.toldNoContribute) return;
  decision.record.toldNoContribute = true;
  const { contribute, start, do: once } = decision.settings.control.keywords;
  const body = `\`${contribute}\` is not offered. Comment \`${start}\` to start work, or \`${once}\` for one task with no process.`;
  decision.notify({ kind: 'report', topic: 'contribute', body }, item);
}
