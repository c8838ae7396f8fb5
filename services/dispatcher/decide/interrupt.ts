import type { OutcomeOf } from '../../../libs/domain/inbox/runner-events.ts';
import type { WantedSession } from '../../../libs/domain/record.ts';
import { placeOf } from '../../../libs/domain/work-item.ts';
import { acknowledge, type Said } from './answers.ts';
import type { Decision } from './decision.ts';
import { withdrawDialogs } from './requests/book.ts';

/** Goes before the heading of the words that follow an interrupt. */
export const INTERRUPTED = 'If you were in a turn, it was stopped for this, along with its command.';

/** The runner stops the turn before it delivers anything more. `said` is answered once that has happened. */
export function askToInterrupt(decision: Decision, session: WantedSession, actor: string, said?: Said): void {
  // The runner tells one from the next by its time.
  const at = Math.max(decision.circumstances.now, (session.interrupt?.at ?? 0) + 1);
  session.interrupt = { at, said: said && { comment: said.comment, item: placeOf(said.item) } };
  decision.log('control.command', {
    command: 'interrupt',
    command_source: said ? 'comment' : 'cli',
    actor,
    effect: 'queued',
  });
  decision.reconcile();
}

export function onInterrupted(decision: Decision, session: WantedSession, { at, how }: OutcomeOf<'interrupted'>): void {
  if (how !== 'cannot-resume') withdrawDialogs(decision, session);
  const { interrupt } = session;
  const said = interrupt?.at === at ? interrupt.said : undefined;
  if (!interrupt || !said) return;
  interrupt.said = undefined;
  const command = `[This command](${said.comment.url})`;
  if (how === 'cannot-resume') {
    const body = `**${command} did not stop the agent**, because it cannot be resumed and its conversation would be lost. Any words after the command reach it as a message. \`${decision.settings.control.keywords.stop}\` ends the session.`;
    decision.notify({ kind: 'report', topic: 'interrupt', body }, said.item);
  } else
    acknowledge(
      decision,
      said,
      `${command} was obeyed: ${how === 'stopped' ? "the agent's turn is stopped" : 'no turn was running'}.`,
    );
}
