import type { CloseReport } from '../../../libs/domain/checkout.ts';
import type { Closing } from '../../../libs/domain/record.ts';
import { putAnswer } from '../../../libs/queue/ask.ts';
import { keys } from '../../../libs/store/keys.ts';
import { leaveRunning } from '../capacity/leftovers.ts';
import { giveUpSlot } from '../capacity/slot.ts';
import { probeAgent } from '../tmux/probe.ts';
import { killSession } from '../tmux/sessions.ts';
import type { Next, Visit } from '../visit.ts';
import { acknowledgeIfArrived } from './arrival.ts';
import { dropMessages } from './drop.ts';
import { endAgent } from './end-agent.ts';
import { releaseAgent } from './release-agent.ts';

const UNANSWERED_RETRY_MS = 2000;

export async function closeSession(visit: Visit, closing: Closing | undefined): Promise<Next> {
  const { runner, state, itemId } = visit;
  if (!closing || (state.closedFor === closing.at && state.activity === 'closed'))
    return dropMessages(visit) > 0 ? 'revisit' : 'done';

  const found = state.tmuxName ? await probeAgent(runner, state.tmuxName, state.agent?.epoch) : undefined;
  // The agent may be alive, so neither it nor its checkout can be written off yet.
  if (found?.state === 'unknown') return { againAt: Date.now() + UNANSWERED_RETRY_MS };
  const ours = found && found.state !== 'absent' && found.pane.owner === itemId ? found : undefined;
  if (await acknowledgeIfArrived(visit, ours?.pane)) return 'revisit';

  const report: CloseReport = {
    wasLive: ours?.state === 'live',
    tmux: 'absent',
    checkout: 'absent',
    unsaved: [],
    dropped: 0,
    errors: [],
  };
  const fields = visit.agentFields;
  let isRunning = report.wasLive;
  // Retention clears dead panes only.
  const isSpared = closing.reason === 'expired' && (ours?.panes.some(({ dead }) => !dead) ?? false);
  if (ours && state.tmuxName) {
    const { keepSessionOnClose, killHarnessOnClose } = visit.routing.tmux;
    const keep = isSpared || (closing.tmux ? closing.tmux === 'keep' : keepSessionOnClose);
    if (isRunning && !isSpared && (killHarnessOnClose || !keep)) {
      isRunning = (await endAgent(runner, state.tmuxName, ours.pane)) === 'survived';
      visit.log('session.harness_terminated', { ...fields, ok: !isRunning });
      if (isRunning) report.errors.push('the agent survived SIGKILL');
    }
    const killed = keep ? undefined : await killSession(runner.tmux, ours.pane);
    if (killed && 'error' in killed) report.errors.push(`tmux did not remove the session: ${killed.error}`);
    report.tmux = killed?.outcome === 'ok' ? 'killed' : 'kept';
    if (keep) visit.log('session.retained', { tmux_target: state.tmuxName });
  }
  await closeCheckout(visit, closing, isRunning || isSpared, report);

  // Its last words may have come with the signal.
  if (await acknowledgeIfArrived(visit, ours?.pane)) await visit.save();
  report.dropped = dropMessages(visit);
  visit.log('session.closed', { ...fields, reason: closing.reason, error: report.errors.join('; ') || undefined });
  releaseAgent(visit);
  giveUpSlot(visit);
  if (isRunning && ours) leaveRunning(visit, ours.pane.epoch, 'granted');
  visit.setActivity('closed');
  Object.assign(state, { closedFor: closing.at, batch: undefined, hold: undefined, failure: undefined });
  visit.transaction.add('DEL', keys.history(itemId));
  visit.report({ kind: 'closed', closingAt: closing.at, leftNothing: report.tmux !== 'kept' && !state.checkout });
  if (closing.requestId) putAnswer(visit.transaction, closing.requestId, report);
  return 'revisit';
}

/** Unsaved work goes only when a person asked for exactly that. */
async function closeCheckout(visit: Visit, closing: Closing, isInUse: boolean, report: CloseReport): Promise<void> {
  const { runner, state } = visit;
  const { checkout } = state;
  if (!checkout) return;
  report.checkoutPath = checkout.path;
  report.checkout = 'kept';
  const keep = closing.checkout ? closing.checkout === 'keep' : visit.routing.workspace.keepCheckoutOnClose;
  if (keep || isInUse || !runner.checkouts) return;

  const force = closing.checkout === 'remove';
  if (force) report.unsaved = await runner.checkouts.unsavedWork(checkout);
  const removal = await runner.checkouts.remove(checkout, { ref: visit.ref, force });
  const fields = { strategy: checkout.strategy, checkout: checkout.path };
  if (removal.outcome === 'kept') {
    Object.assign(report, { checkout: 'kept-unsaved', unsaved: removal.unsaved });
    visit.log('workspace.kept', { checkout: checkout.path, unsaved: removal.unsaved });
    if (closing.reason !== 'expired') visit.report({ kind: 'checkout-kept' });
  } else if (removal.outcome === 'failed') {
    report.checkout = 'failed';
    report.errors.push(removal.error);
  } else {
    report.checkout = removal.outcome;
    visit.log('workspace.cleaned', {
      ...fields,
      error: removal.outcome === 'removed' ? removal.teardownError : undefined,
    });
    state.checkout = undefined;
  }
}
