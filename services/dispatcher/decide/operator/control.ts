import type { ActionOf, OperatorEvent, OperatorResult } from '../../../../libs/domain/inbox/operator-events.ts';
import { applyCommand } from '../apply-command.ts';
import type { Decision } from '../decision.ts';
import { closeSession } from '../session-changes.ts';
import { followUpOf, triggerOf } from './request.ts';

export function control(
  decision: Decision,
  event: OperatorEvent,
  { command, comment }: ActionOf<'control'>,
): OperatorResult {
  const { record } = decision;
  // The operator is acting now, even if GitHub's clock is ahead of ours.
  const at = Math.max(event.at, record.control?.at ?? 0, record.state?.at ?? 0, record.label?.at ?? 0);
  const result = applyCommand(
    decision,
    { command, source: 'cli', actor: event.actor, at },
    triggerOf(decision, { ...event, at }),
  );
  if (result.effect === 'rejected') return result;
  if (comment)
    decision.notify({
      kind: 'operator-command',
      keyword: decision.routing.control.keywords[command] || command,
      actor: event.actor,
    });

  const closing = record.session?.closing;
  if (!closing || result.effect === 'noop') {
    const messageIds = decision.effects.flatMap((effect) => (effect.type === 'message' ? effect.message.id : []));
    return { ...result, messageIds };
  }
  closing.requestId = followUpOf(event);
  return { ...result, followUp: closing.requestId };
}

export function close(decision: Decision, event: OperatorEvent, { keepTmux }: ActionOf<'close'>): OperatorResult {
  const session = decision.openSession;
  if (!session) return { effect: 'noop', reason: 'no-session' };
  const followUp = followUpOf(event);
  const tmux = keepTmux === undefined ? undefined : keepTmux ? 'keep' : 'kill';
  closeSession(decision, session, { reason: 'close', checkout: 'keep', tmux, requestId: followUp });
  decision.log('control.command', { command: 'close', command_source: 'cli', actor: event.actor, effect: 'stopped' });
  return { effect: 'closed', followUp };
}
