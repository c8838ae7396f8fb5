import { isBeating } from '../../../libs/domain/heartbeat.ts';
import { keys } from '../../../libs/store/keys.ts';
import { leaveRunning } from '../capacity/leftovers.ts';
import { giveUpSlot } from '../capacity/slot.ts';
import { probeAgent } from '../tmux/probe.ts';
import type { Next, Visit } from '../visit.ts';
import { acknowledgeIfArrived } from './arrival.ts';
import { abandonBatch } from './batch.ts';
import { clearSession, endAgent } from './end-agent.ts';
import { freshState } from './fresh-state.ts';
import { releaseAgent } from './release-agent.ts';

const RETRY_MS = 1000;

/** A session is moving between runners. Its conversation and checkout cannot travel, so the new agent is briefed afresh. */
export async function handOver(visit: Visit): Promise<Next> {
  const { runner, state, wanted } = visit;
  if (state.runner === runner.name) return leave(visit);
  if (wanted.runner === runner.name) return takeOver(visit);
  runner.watcher.forget(visit.itemId);
  return 'done';
}

/** Ends our agent first, so that two never work on one item. */
async function leave(visit: Visit): Promise<Next> {
  const { runner, state } = visit;
  const found = state.tmuxName ? await probeAgent(runner, state.tmuxName, state.agent?.epoch) : undefined;
  if (found?.state === 'unknown') return { againAt: Date.now() + RETRY_MS };
  const ours = found && found.state !== 'absent' && found.pane.owner === visit.itemId ? found : undefined;
  const pane = ours?.pane;
  if (await acknowledgeIfArrived(visit, pane)) return 'revisit';
  // With no epoch, the pane is one that a person opened beside the agent's.
  if (pane?.epoch && !pane.dead && state.tmuxName && (await endAgent(runner, state.tmuxName, pane)) === 'survived') {
    return { againAt: Date.now() + RETRY_MS };
  }
  // Its last words may have come with the signal.
  if (await acknowledgeIfArrived(visit, pane)) return 'revisit';
  if (ours && state.tmuxName) await clearSession(runner, state.tmuxName, ours);
  const removal = state.checkout && (await runner.checkouts?.remove(state.checkout, { ref: visit.ref, force: false }));
  if (removal?.outcome === 'kept' || removal?.outcome === 'failed') {
    const unsaved = removal.outcome === 'kept' ? removal.unsaved : [`it could not be removed: ${removal.error}`];
    visit.log('workspace.kept', { checkout: state.checkout?.path, unsaved });
  }
  passState(visit);
  return 'done';
}

/** Waits for the old runner to let go, unless it is away. */
async function takeOver(visit: Visit): Promise<Next> {
  const { runner, state } = visit;
  const heartbeats = [...(await runner.store.heartbeats.all()).values()];
  if (heartbeats.some((heartbeat) => heartbeat.runner === state.runner && isBeating(heartbeat, Date.now()))) {
    runner.lanes.outbox(state.runner).waker.wake(visit.itemId);
    return { againAt: Date.now() + RETRY_MS };
  }
  if (state.agent) leaveRunning(visit, state.agent.epoch, 'recalled');
  passState(visit);
  return 'revisit';
}

function passState(visit: Visit): void {
  const { runner, state, wanted, record } = visit;
  visit.log('session.moved', { from: state.runner, to: wanted.runner });
  abandonBatch(visit);
  releaseAgent(visit);
  giveUpSlot(visit);
  // The session has been stopped and started since, so there is no conversation to retell.
  if (state.generation !== record.generation) visit.transaction.add('DEL', keys.history(visit.itemId));
  const { slug, tmuxName, redeliverThrough } = state;
  const fresh = freshState(record.generation, { ...wanted, adopt: undefined });
  // With no message waiting, a session that is `starting` would be taken for dead.
  visit.state = { ...fresh, activity: 'hibernated', slug, tmuxName, redeliverThrough };
  runner.lanes.outbox(wanted.runner).nudge(visit.transaction, visit.itemId);
}
