import { isAuthorized } from '../../../libs/domain/hearing.ts';
import type { AssignmentEvent, Happening } from '../../../libs/domain/inbox/ticket-events.ts';
import { OWN_ACCOUNT } from '../../../libs/domain/roster.ts';
import { afterMention, mentions } from '../../../libs/text/address.ts';
import { splitMail } from '../../../libs/text/mail-history.ts';
import { readComment } from '../../../libs/text/read-comment.ts';
import { applyCommand } from './apply-command.ts';
import type { Decision } from './decision.ts';
import { tellIfCollaborator } from './outsiders.ts';

// Calling on our account, as on a colleague: by mention or by assignment.

/** Known only where a trigger is on. */
export function ownLogin({ circumstances }: Decision): string | undefined {
  return circumstances.rosters?.get(OWN_ACCOUNT)?.login;
}

export function mentionsUs(decision: Decision, markdown: string): boolean {
  const login = ownLogin(decision);
  return login !== undefined && mentions(markdown, login);
}

/** `@bot allow uploads of PDFs` is a request for work, so an answer counts only with a code. */
const WITH_WORDS = /^(interrupt|(?:allow|deny|answer)(?= [a-z]{3}\d\d\b))(\W.*)$/i;

/** `@bot stop` is the stop command, and not a request to start work on stopping. A bare mention asks for help. */
export function withCommandSpelt(decision: Decision, markdown: string): string {
  const login = ownLogin(decision);
  const { control, triggers } = decision.settings;
  const after = login && control.enabled && (triggers.mention || triggers.mentionOnly) && afterMention(markdown, login);
  if (!after) return markdown;
  const { line, below } = after;
  if (!/[\p{L}\p{N}]/u.test(line + below) && !decision.openSession) return control.keywords.help || markdown;
  const [, word = '', options = ''] = WITH_WORDS.exec(line) ?? /^(\w+)((?: \S+=\S*)*)[.!]*$/.exec(line) ?? [];
  const [, keyword] = Object.entries(control.keywords).find(([command]) => command === word.toLowerCase()) ?? [];
  if (keyword) return keyword + options + below;
  const isSpelt = Object.values(control.keywords).some(
    (each) => each && line.toLowerCase().startsWith(each.toLowerCase()),
  );
  return isSpelt ? line + below : markdown;
}

/** A comment as the process hears it: without a leading call on us, the word that interrupts, or its answers to requests. */
export function wordsForProcess(decision: Decision, markdown: string): string {
  const { allow, deny, answer, interrupt } = decision.settings.control.keywords;
  const login = ownLogin(decision);
  const spelt = withCommandSpelt(decision, splitMail(markdown).fresh);
  const after = login ? afterMention(spelt, login) : undefined;
  const lines = (after ? after.line + after.below : spelt).split('\n').map((line) => {
    const [first] = readComment(line, { allow, deny, answer, interrupt }).lines;
    return !first ? line : first.command === 'interrupt' ? first.words.replace(/^\W+/, '') : '';
  });
  return lines.join('\n');
}

/** Calling on us opts a ticket in, as the label does. */
export function optedIn<Event extends Happening>({ settings }: Decision, event: Event): Event {
  return { ...event, ticket: { ...event.ticket, labels: [settings.autoExecuteLabel] } };
}

/** Taking the assignment away leaves a session alone, as taking the label off does. */
export function onAssignment(decision: Decision, event: AssignmentEvent): void {
  const { settings, circumstances } = decision;
  const { actor, assignee } = event;
  const dropped = { action: event.origin.action, actor: actor?.login };
  if (!settings.triggers.assignment || !circumstances.rosters?.get(OWN_ACCOUNT)?.ids.includes(assignee.id)) {
    decision.log('routing.dropped', { ...dropped, level: 'debug', reason: 'other-assignee' });
  } else if (!isAuthorized(actor, settings.authorizedUsers)) {
    decision.log('routing.dropped', { ...dropped, reason: 'unauthorized-actor' });
    tellIfCollaborator(decision, event);
  } else {
    startWithoutComment(decision, event, 'assignment');
  }
}

const WHY_NOT: Record<string, string> = {
  'item-closed': 'this ticket is closed',
  'spawn-policy': '`spawnOnUnmatched` is `never` on the host',
};

/** For an assignment, and for a ticket whose description mentions us. A bot gives no commands. */
export function startWithoutComment(decision: Decision, event: Happening, source: 'assignment' | 'mention'): void {
  const { actor, at } = event;
  if (!actor || actor.isBot || decision.openSession) {
    decision.log('dispatch.dropped', { level: 'debug', reason: 'no-start-needed' });
    return;
  }
  const result = applyCommand(decision, { command: 'start', source, actor: actor.login, at }, optedIn(decision, event));
  const why = result.effect === 'rejected' && WHY_NOT[result.reason];
  if (why)
    decision.notify(
      { kind: 'report', topic: 'not-started', body: `The ${source} started nothing, because ${why}.` },
      event.item,
    );
}
