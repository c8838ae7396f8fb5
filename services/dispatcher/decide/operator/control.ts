import type { ActionOf, OperatorEvent, OperatorResult } from '../../../../libs/domain/inbox/operator-events.ts';
import { importRefusal, resettablePieces } from '../../../../libs/domain/record.ts';
import type { Origin } from '../../../../libs/domain/work-item.ts';
import { applyCommand } from '../apply-command.ts';
import type { Decision } from '../decision.ts';
import { linkPull, unlinkPulls } from '../pulls.ts';
import { closeSession, openSession, pauseSession, type Trigger } from '../session-changes.ts';

export function control(
  decision: Decision,
  event: OperatorEvent,
  { command, comment }: ActionOf<'control'>,
): OperatorResult {
  const { record } = decision;
  // The operator is acting now, even if the platform's clock is ahead of ours.
  const at = Math.max(event.at, record.control?.at ?? 0, record.state?.at ?? 0, record.label?.at ?? 0);
  const [last, wasOpen] = [record.control, decision.openSession !== undefined];
  const result = applyCommand(
    decision,
    { command, source: 'cli', actor: event.actor, at },
    triggerOf(decision, { ...event, at }),
  );
  if (result.effect === 'rejected') return result;
  const changedNothing =
    result.effect === 'noop' || result.effect === 'running' || (result.effect === 'cleaned' && !wasOpen);
  const isRepeat = changedNothing && last?.source === 'cli' && last.command === command;
  if (comment && !isRepeat)
    decision.notify({
      kind: 'operator-command',
      keyword: decision.settings.control.keywords[command] || command,
      actor: event.actor,
    });

  const closing = record.session?.closing;
  if (!closing || result.effect === 'noop') {
    const messageIds = decision.effects.flatMap((effect) => (effect.type === 'message' ? effect.message.id : []));
    return { ...result, messageIds };
  }
  closing.requestId = followUpOf(event);
  return { ...result, reason: wasOpen ? undefined : 'already-closed', followUp: closing.requestId };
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

/**
 * Leaves a tombstone, so that nothing from before comes back. The session goes once its runner has closed it.
 * The admin service logs `session.reset`, since only it hears from both the dispatcher and the runner.
 */
export function reset(decision: Decision, event: OperatorEvent): OperatorResult {
  const { record } = decision;
  const removed = resettablePieces(record);
  const last = record.control;
  const at = Math.max(event.at, last?.at ?? 0);
  record.control = { command: 'reset', source: 'cli', actor: event.actor, at, commentId: last?.commentId };
  record.resetAt = at;
  record.resetGeneration = record.generation;
  record.givenUp = [];
  record.process = undefined;
  record.spending = undefined;
  record.refusedBeforeStart = [];
  record.pullsBeforeStart = undefined;
  unlinkPulls(decision);
  if (!record.session) return { effect: removed.length > 0 ? 'reset' : 'noop', removed };

  const followUp = followUpOf(event);
  closeSession(decision, record.session, { reason: 'reset', checkout: 'remove', requestId: followUp });
  return { effect: 'reset', removed, followUp };
}

export function importItem(decision: Decision, event: OperatorEvent, action: ActionOf<'import'>): OperatorResult {
  const { record } = decision;
  const reason = importRefusal(record);
  if (reason) return { effect: 'noop', reason };
  record.control = action.control;
  if (action.session) {
    const { harness, adopt, paused } = action.session;
    // Its briefing is only for the day that its conversation cannot be resumed. It must end
    // before the comments that are still pending, as whatever is in a briefing counts as told.
    const earlierClosing = decision.record.session?.closing;
    const session = openSession(decision, { ...triggerOf(decision, event), at: action.control?.at ?? 0 });
    Object.assign(session, { harness, adopt, runner: action.session.runner ?? session.runner, announced: true });
    // Its agent and its checkout are as they were started.
    Object.assign(session, { model: undefined, baseBranch: undefined, earlierClosing });
    if (paused) pauseSession(decision, session);
    for (const pull of action.pulls) linkPull(decision, pull);
    decision.reconcile();
  }
  if (action.wasForgotten) decision.notify({ kind: 'report', topic: 'records-lost', body: recordsLost(decision.ref) });
  decision.log('session.imported', { actor: event.actor, tmux_target: action.session?.adopt.tmuxName });
  return { effect: 'imported' };
}

function recordsLost(ref: string): string {
  return `the-loop lost its records of \`${ref}\`, and has found its agent still running. Comments that were waiting for it were not delivered, so post those again. A pause has ended, and links to pull requests are gone.`;
}

export function originOf({ requestId, action }: OperatorEvent): Origin {
  return { source: 'sessions', deliveryId: `cli-${action.verb}-${requestId}` };
}

/** The id under which the runner or the notifier answers in its turn. */
export function followUpOf({ requestId }: OperatorEvent): string {
  return `${requestId}:done`;
}

/** An operator's word stands in for the label. */
function triggerOf({ record, settings }: Decision, event: OperatorEvent): Trigger {
  const ticket = event.found?.ticket ?? { body: '', open: record.state?.open ?? true };
  return {
    item: record.item,
    ticket: { ...ticket, labels: [settings.autoExecuteLabel] },
    origin: originOf(event),
    at: event.at,
  };
}
