import { traceFields } from '../../../libs/event-log/audit-event.ts';
import { keys } from '../../../libs/store/keys.ts';
import { reclaimLeftover } from '../capacity/leftovers.ts';
import { occupySlot } from '../capacity/slot.ts';
import type { Pane } from '../tmux/panes.ts';
import { type Occupied, probe } from '../tmux/probe.ts';
import { killSession, markPane, setSessionAside } from '../tmux/sessions.ts';
import type { Next, Visit } from '../visit.ts';
import { newId } from './batch.ts';
import { fail } from './fail.ts';

/** Deals with whatever holds the session's name. Undefined when the name is now free. */
export async function settleOccupant(visit: Visit, tmuxName: string, occupant: Occupied): Promise<Next | undefined> {
  const { runner, wanted, itemId } = visit;
  const { pane, panes } = occupant;
  if (occupant.state === 'live') {
    const isHandedOver = !pane.owner && wanted.adopt?.tmuxName === tmuxName && visit.state.seq === 0;
    if (pane.owner === itemId || isHandedOver) return adopt(visit, pane);
    const remedy = `end it with \`tmux kill-session -t =${tmuxName}\`, or rename it`;
    return fail(visit, 'occupied', `the tmux session ${tmuxName} is running, but the-loop did not start it; ${remedy}`);
  }

  // A shell or another pane may hold a person's work.
  const isInUse = panes.some((each) => !each.dead && (each !== pane || occupant.left !== 'shell' || each.attached > 0));
  const cleared = await (isInUse ? setSessionAside(runner.tmux, pane, tmuxName) : killSession(runner.tmux, pane));
  const after = await probe(runner, tmuxName);
  if (after.state === 'absent') return undefined;
  if (after.state === 'unknown') return fail(visit, 'spawn', after.error);
  if (after.pane.pid !== pane.pid) return 'revisit';

  const error = `the dead tmux session ${tmuxName} could not be removed${'error' in cleared ? `: ${cleared.error}` : ''}`;
  const head = visit.waiting[0]?.payload;
  visit.log('dispatch.dropped', { ...traceFields(head ?? {}), level: 'error', reason: 'session-occupied', error });
  return fail(visit, 'occupied', error, { isFinal: true });
}

/** Takes over a live agent of this work item, instead of spawning over it. */
async function adopt(visit: Visit, pane: Pane): Promise<Next> {
  const { runner, state, itemId } = visit;
  const epoch = pane.epoch || newId();
  if (!pane.epoch) {
    const marked = await markPane(runner.tmux, pane, { owner: itemId, epoch, seq: 0, batch: '', tokenHash: '' });
    if (marked.outcome !== 'ok')
      return fail(visit, 'spawn', 'error' in marked ? marked.error : 'the tmux server went away');
  }
  const tokenHash = pane.tokenHash || undefined;
  if (tokenHash) visit.transaction.add('HSET', keys.tokens, tokenHash, itemId);
  const briefed = state.conversationId !== undefined || visit.wanted.adopt !== undefined;
  state.agent = {
    epoch,
    mode: 'adopted',
    phase: 'running',
    startedAt: 0,
    briefed,
    tokenHash,
    conversationId: state.conversationId ?? (pane.conversationId || undefined),
  };
  state.seq = Math.max(state.seq, pane.seq) + 1;
  visit.setActivity('idle');
  occupySlot(visit);
  reclaimLeftover(visit, epoch);
  visit.log('session.respawn_averted', visit.agentFields);
  if (visit.terminal) visit.report({ kind: 'spawned', terminal: visit.terminal });
  return 'revisit';
}
