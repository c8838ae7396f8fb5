import { isBeating } from '../../../libs/domain/heartbeat.ts';
import { giveUpSlot } from '../capacity/slot.ts';
import { probe } from '../tmux/probe.ts';
import { killSession } from '../tmux/sessions.ts';
import type { Next, Visit } from '../visit.ts';
import { acknowledgeIfArrived } from './arrival.ts';
import { abandonBatch } from './batch.ts';
import { endAgent } from './end-agent.ts';
import { freshState } from './fresh-state.ts';
import { releaseAgent } from './release-agent.ts';

const RETRY_MS = 1000;

/** A session is moving between runners. Its conversation and checkout cannot travel, so the new agent is briefed afresh. */
export async function handOver(visit: Visit): Promise<Next> {
  const { runner, state, wanted } = visit;
  if (state.runner === runner.name) return leave(visit);
  if (wanted.runner === runner.name) return takeOver(visit);
  return endLeftBehind(visit);
}

/** Ends our agent first, so that two never work on one item. */
async function leave(visit: Visit): Promise<Next> {
  const { runner, state } = visit;
  const found = state.tmuxName ? await probe(runner, state.tmuxName) : undefined;
  if (found?.state === 'unknown') return { againAt: Date.now() + RETRY_MS };
  const pane = found && found.state !== 'absent' && found.pane.owner === visit.itemId ? found.pane : undefined;
  if (await acknowledgeIfArrived(visit, pane)) return 'revisit';
  if (pane && !pane.dead && state.tmuxName) await endAgent(visit, state.tmuxName, pane);
  // Its last words may have come with the signal.
  if (await acknowledgeIfArrived(visit, pane)) return 'revisit';
  if (pane) await killSession(runner.tmux, pane);
  const removal = state.checkout && (await runner.checkouts?.remove(state.checkout, { ref: visit.ref, force: false }));
  if (removal?.outcome === 'kept')
    visit.log('workspace.kept', { checkout: state.checkout?.path, unsaved: removal.unsaved });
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
  const { agent, tmuxName } = state;
  runner.lanes.outbox(state.runner).nudge(visit.transaction, visit.itemId);
  passState(visit);
  if (agent && tmuxName) visit.state.leftBehind = { runner: state.runner, tmuxName, epoch: agent.epoch };
  return 'revisit';
}

function passState(visit: Visit): void {
  const { runner, state, wanted, record } = visit;
  visit.log('session.moved', { from: state.runner, to: wanted.runner });
  abandonBatch(visit);
  releaseAgent(visit);
  giveUpSlot(visit);
  const { slug, tmuxName, redeliverThrough, leftBehind } = state;
  const fresh = freshState(record.generation, { ...wanted, adopt: undefined });
  // With no message waiting, a session that is `starting` would be taken for dead.
  visit.state = { ...fresh, activity: 'hibernated', slug, tmuxName, redeliverThrough, leftBehind };
  runner.lanes.outbox(wanted.runner).nudge(visit.transaction, visit.itemId);
}

/** We were away when the session was moved, and our agent is still running. */
async function endLeftBehind(visit: Visit): Promise<Next> {
  const { runner, state } = visit;
  runner.watcher.forget(visit.itemId);
  if (state.leftBehind?.runner !== runner.name) return 'done';
  const { tmuxName, epoch } = state.leftBehind;
  const found = await probe(runner, tmuxName);
  if (found.state === 'unknown') return { againAt: Date.now() + RETRY_MS };
  if (found.state === 'live' && found.pane.epoch === epoch) {
    visit.log('session.harness_terminated', {
      tmux_target: tmuxName,
      ok: (await endAgent(visit, tmuxName, found.pane)) === 'ended',
    });
  }
  state.leftBehind = undefined;
  return 'done';
}
