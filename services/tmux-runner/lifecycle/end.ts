import type { CloseReport } from '../../../libs/domain/checkout.ts';
import { traceOf } from '../../../libs/domain/message.ts';
import type { Closing, WantedSession } from '../../../libs/domain/record.ts';
import type { Agent, Lasting, OpenState } from '../../../libs/domain/session-state.ts';
import { traceFields } from '../../../libs/event-log/audit-event.ts';
import type { Occupied, Probe } from '../tmux/probe.ts';
import type { Ending } from '../tmux/sessions.ts';
import { abandonBatch, acknowledgeIfArrived, readTraces } from './batch.ts';
import { type AnyDraft, agentFields, type Draft, enter, lastingOf, log, report, take } from './draft.ts';
import { finishInterrupt, isToInterrupt } from './interrupt.ts';
import { releaseRun } from './news.ts';
import { giveUpSlot, leaveRunning } from './slots.ts';
import type { Next, Observed } from './step.ts';

// A close, a hibernation and a move all take the same actions: find, end-agent, clear-away.
// While tmux does not answer the agent may be alive, so neither it nor its checkout is written off.

const RETRY_MS = 2000;
const MOVE_RETRY_MS = 1000;

/** The state of a session that has not been spawned. It keeps an earlier session's name and checkout. */
export function freshState(generation: number, wanted: WantedSession, earlier: Lasting['home'] = {}): OpenState {
  const { runner, harness, adopt } = wanted;
  return {
    ...{ generation, runner, harness, phase: 'pending' },
    home: { ...earlier, tmuxName: adopt?.tmuxName ?? earlier.tmuxName, cwd: adopt?.cwd },
    conversation: { id: adopt?.conversationId || undefined },
    delivery: { seq: 0 },
  };
}

/** Drops the messages of a session that is over, and returns their number. */
export function dropMessages(draft: AnyDraft): number {
  const { record, wanted, waiting } = draft;
  const firstCurrent = waiting.findIndex(({ generation }) => generation === record.generation);
  const messages = take(draft, firstCurrent < 0 || wanted.status === 'closed' ? waiting.length : firstCurrent);
  for (const message of messages) log(draft, 'dispatch.dropped', { ...traceFields(message), reason: 'session-closed' });
  if (messages.length > 0) report(draft, { kind: 'dropped', messages: messages.map(traceOf) });
  return messages.length;
}

function oursIn(found: Probe, { itemId }: AnyDraft): Occupied | undefined {
  return 'pane' in found && found.pane.owner === itemId ? found : undefined;
}

export function close(draft: AnyDraft, closing: Closing | undefined, observed: Observed | undefined): Next {
  const { state } = draft;
  if (!closing || (state.phase === 'closed' && state.closedFor === closing.at))
    return dropMessages(draft) > 0 ? 'reread' : 'done';
  const { tmux, workspace } = draft.settings;
  // Retention clears dead panes only.
  const isSpared = (ours?: Occupied): boolean =>
    closing.reason === 'expired' && !!ours?.panes.some(({ dead }) => !dead);
  const keepsSession = closing.tmux ? closing.tmux === 'keep' : tmux.keepSessionOnClose;
  const keepsCheckout = closing.checkout ? closing.checkout === 'keep' : workspace.keepCheckoutOnClose;

  function clearAway(ours: Occupied | undefined, ending?: Ending): Next {
    const { checkout } = state.home;
    const isInUse = isSpared(ours) || (ours?.state === 'live' && ending !== 'ended');
    // Unsaved work is set aside only when a person asked for exactly that.
    const remove =
      checkout && !keepsCheckout && !isInUse ? { checkout, force: closing?.checkout === 'remove' } : undefined;
    return { kind: 'clear-away', ours, ending, session: keepsSession || isSpared(ours) ? 'keep' : 'kill', remove };
  }

  switch (observed?.kind) {
    case 'find': {
      const { found, traces } = observed.result;
      if (found.state === 'unknown') return { againAt: draft.now + RETRY_MS };
      const ours = oursIn(found, draft);
      if (acknowledgeIfArrived(draft, ours?.pane, traces)) return 'reread';
      const isToEnd = ours?.state === 'live' && !isSpared(ours) && (tmux.killHarnessOnClose || !keepsSession);
      return isToEnd ? { kind: 'end-agent', ours } : clearAway(ours);
    }
    case 'end-agent':
      log(draft, 'session.harness_terminated', { ...agentFields(state), ok: observed.result === 'ended' });
      return clearAway(observed.ours, observed.result);
    case 'clear-away':
      return finishClose(draft, closing, observed);
    default:
      return { kind: 'find' };
  }
}

function finishClose(draft: AnyDraft, closing: Closing, cleared: Observed<'clear-away'>): Next {
  const { ours, ending, session, result } = cleared;
  const { killed, leftAs, traces } = result;
  const { home } = draft.state;
  const summary: CloseReport = {
    wasLive: ours?.state === 'live',
    tmux: !ours ? 'absent' : leftAs || killed?.outcome === 'ok' ? 'killed' : 'kept',
    tmuxLeftAs: leftAs,
    checkout: home.checkout ? 'kept' : 'absent',
    checkoutPath: home.checkout?.path,
    unsaved: [],
    dropped: 0,
    errors: ending === 'survived' ? ['the agent survived SIGKILL'] : [],
  };
  if (killed && 'error' in killed) summary.errors.push(`tmux did not remove the session: ${killed.error}`);
  if (ours && session === 'keep') log(draft, 'session.retained', { tmux_target: home.tmuxName });
  noteRemoval(draft, closing, cleared, summary);

  // Its last words may have come with the signal.
  acknowledgeIfArrived(draft, ours?.pane, traces);
  summary.dropped = dropMessages(draft);
  const error = summary.errors.join('; ') || undefined;
  log(draft, 'session.closed', { ...agentFields(draft.state), reason: closing.reason, error });
  releaseRun(draft);
  giveUpSlot(draft);
  if (ours?.state === 'live' && ending !== 'ended') leaveRunning(draft, ours.pane.epoch, 'granted');
  else if (closing.reason === 'expired' || draft.state.generation <= (draft.record.resetGeneration ?? -1))
    draft.writes.push({ kind: 'remove-home' });
  draft.state = { ...lastingOf(draft.state), phase: 'closed', closedFor: closing.at };
  draft.writes.push({ kind: 'forget-history' });
  report(draft, { kind: 'closed', closingAt: closing.at, leftNothing: summary.tmux !== 'kept' && !home.checkout });
  if (closing.requestId) draft.writes.push({ kind: 'reply', requestId: closing.requestId, report: summary });
  return 'reread';
}

function noteRemoval(draft: AnyDraft, closing: Closing, cleared: Observed<'clear-away'>, summary: CloseReport): void {
  const { removal } = cleared.result;
  if (!cleared.remove || !removal) return;
  const { path: checkout, strategy } = cleared.remove.checkout;
  summary.checkout = removal.outcome === 'kept' ? 'kept-unsaved' : removal.outcome;
  if (removal.outcome === 'failed') summary.errors.push(removal.error);
  else if (removal.outcome === 'kept') {
    summary.unsaved = removal.unsaved;
    log(draft, 'workspace.kept', { checkout, unsaved: removal.unsaved });
    if (closing.reason !== 'expired') report(draft, { kind: 'checkout-kept' });
  } else {
    const { teardownError: error, setAsideAs, unsaved = [] } = removal.outcome === 'removed' ? removal : {};
    Object.assign(summary, { setAsideAs, unsaved });
    log(draft, 'workspace.cleaned', { strategy, checkout, error, set_aside: setAsideAs });
    draft.state.home.checkout = undefined;
  }
}

/** Ends the agent and its tmux session. The conversation and the checkout stay, and so does any message that came meanwhile. */
export function hibernate(draft: Draft, agent: Agent, observed: Observed | undefined): Next {
  const retry = { againAt: draft.now + RETRY_MS };
  const clearAway = (ours?: Occupied): Next => ({ kind: 'clear-away', ours, session: 'kill' });
  switch (observed?.kind) {
    case 'find': {
      const { found, traces } = observed.result;
      if (found.state === 'unknown') return retry;
      readTraces(draft, traces);
      const ours = 'pane' in found && found.pane.epoch === agent.epoch ? found : undefined;
      return ours && !ours.pane.dead ? { kind: 'end-agent', ours } : clearAway(ours);
    }
    case 'end-agent':
      return observed.result === 'survived' ? retry : clearAway(observed.ours);
    case 'clear-away':
      readTraces(draft, observed.result.traces);
      // An interrupted agent keeps its slot for the words that follow.
      if (isToInterrupt(draft)) finishInterrupt(draft, 'stopped');
      else {
        log(draft, 'session.hibernated', agentFields(draft.state));
        if (!draft.state.delivery.isToConfine) giveUpSlot(draft);
      }
      releaseRun(draft);
      enter(draft, { phase: 'hibernated' });
      return 'reread';
    default:
      return { kind: 'find' };
  }
}

/** A session is moving between runners. Its conversation and checkout cannot travel, so the new agent is briefed afresh. */
export function handOver(draft: AnyDraft, observed: Observed | undefined): Next {
  const { state, wanted, runner } = draft;
  if (state.runner === runner) return leave(draft, observed);
  if (wanted.runner !== runner) return 'done';
  // The old runner lets go first, unless it is away.
  if (observed?.kind !== 'call-runner') return { kind: 'call-runner', runner: state.runner };
  if (observed.result === 'present') return { againAt: draft.now + MOVE_RETRY_MS };
  if ('agent' in state) leaveRunning(draft, state.agent.epoch, 'recalled');
  passState(draft);
  return 'reread';
}

/** Ends our agent first, so that two never work on one item. */
function leave(draft: AnyDraft, observed: Observed | undefined): Next {
  const { checkout } = draft.state.home;
  const retry = { againAt: draft.now + MOVE_RETRY_MS };
  const remove = checkout && { checkout, force: false };
  const clearAway = (ours?: Occupied): Next => ({ kind: 'clear-away', ours, session: 'kill', remove });
  switch (observed?.kind) {
    case 'find': {
      const { found, traces } = observed.result;
      if (found.state === 'unknown') return retry;
      const ours = oursIn(found, draft);
      if (acknowledgeIfArrived(draft, ours?.pane, traces)) return 'reread';
      // With no epoch, the pane is one that a person opened beside the agent's.
      return ours?.pane.epoch && !ours.pane.dead ? { kind: 'end-agent', ours } : clearAway(ours);
    }
    case 'end-agent':
      return observed.result === 'survived' ? retry : clearAway(observed.ours);
    case 'clear-away': {
      const { removal, traces } = observed.result;
      // Its last words may have come with the signal.
      acknowledgeIfArrived(draft, observed.ours?.pane, traces);
      if (removal?.outcome === 'kept' || removal?.outcome === 'failed') {
        const unsaved = removal.outcome === 'kept' ? removal.unsaved : [`it could not be removed: ${removal.error}`];
        log(draft, 'workspace.kept', { checkout: checkout?.path, unsaved });
      }
      draft.writes.push({ kind: 'remove-home' });
      passState(draft);
      return 'done';
    }
    default:
      return { kind: 'find' };
  }
}

function passState(draft: AnyDraft): void {
  const { state, wanted, record } = draft;
  log(draft, 'session.moved', { from: state.runner, to: wanted.runner });
  abandonBatch(draft);
  releaseRun(draft);
  giveUpSlot(draft);
  // The session has been stopped and started since, so there is no conversation to retell.
  if (state.generation !== record.generation) draft.writes.push({ kind: 'forget-history' });
  const { slug, tmuxName } = state.home;
  const fresh = freshState(record.generation, { ...wanted, adopt: undefined }, { slug, tmuxName });
  if (state.phase !== 'closed') fresh.delivery.redeliverThrough = state.delivery.redeliverThrough;
  // With no message waiting, a session that is `pending` would be taken for dead.
  draft.state = { ...fresh, phase: 'hibernated' };
  draft.writes.push({ kind: 'wake', runner: wanted.runner, key: draft.itemId });
}
