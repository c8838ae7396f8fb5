import { resolveHarness } from '../../../libs/agents/resolve-harness.ts';
import { considerHibernation, hibernate } from '../capacity/hibernate.ts';
import { probeAgent } from '../tmux/probe.ts';
import type { Next, Visit } from '../visit.ts';
import { closeSession } from './close.ts';
import { deliver } from './deliver.ts';
import { dropMessages, dropWithdrawn } from './drop.ts';
import { fail, isBackingOff } from './fail.ts';
import { freshState } from './fresh-state.ts';
import { handOver } from './hand-over.ts';
import { hold, rest } from './hold.ts';
import { observe } from './observe.ts';
import { onAgentGone } from './on-agent-gone.ts';
import { spawn } from './spawn.ts';

/** One step from the session that exists towards the one that the record wants. Safe to repeat at any point. */
export async function reconcile(visit: Visit): Promise<Next> {
  const { runner, record, wanted, state } = visit;
  if (wanted.runner !== runner.name || state.runner !== runner.name) return handOver(visit);
  if (wanted.status === 'closed') return closeSession(visit, wanted.closing);
  if (state.generation !== record.generation) {
    // A start may come before the last close was carried out. Unless that was to remove the checkout, we take it over.
    const earlier = wanted.earlierClosing ?? { reason: 'stop', at: 0 };
    const isDue = state.activity !== 'closed' || (wanted.earlierClosing && state.closedFor !== earlier.at);
    if (isDue) return closeSession(visit, { ...earlier, checkout: earlier.checkout === 'remove' ? 'remove' : 'keep' });
    visit.state = freshState(record.generation, wanted, state);
    return 'revisit';
  }
  if (dropMessages(visit) > 0 || dropWithdrawn(visit) > 0) return 'revisit';

  const harness = resolveHarness(visit.routing, state.harness, runner.environment.inherited);
  if (!harness)
    return attempt(visit, () => fail(visit, 'spawn', `routing.harnesses has no "${state.harness}" any more`));
  const { agent, tmuxName } = state;
  if (!agent || !tmuxName) {
    if (wanted.adopt && !state.seq && state.activity === 'starting') return spawn(visit, harness);
    return attempt(visit, () => (wanted.briefed ? spawn(visit, harness) : hold(visit, 'briefing')));
  }

  const found = await probeAgent(runner, tmuxName, agent.epoch);
  if (agent.phase === 'hibernating') return hibernate(visit, agent, found);
  // The agent may have the batch, so giving it up could tell a person to send it twice.
  if (found.state === 'unknown' && state.batch) return hold(visit, 'tmux-away');
  if (found.state === 'unknown') return attempt(visit, () => fail(visit, 'delivery', found.error));
  if (found.state !== 'live' || found.pane.epoch !== agent.epoch) return onAgentGone(visit, agent, found);
  const observation = await observe(visit, harness, agent, found.pane);
  const live = { harness, agent, pane: found.pane, paneCount: found.panes.length, sessionName: tmuxName, observation };
  return considerHibernation(visit, live, await deliver(visit, live));
}

/** Runs a step only when the agent is needed. */
function attempt(visit: Visit, step: () => Next | Promise<Next>): Next | Promise<Next> {
  if (!visit.needsAgent) return rest(visit);
  return isBackingOff(visit) ? hold(visit, 'retry') : step();
}
