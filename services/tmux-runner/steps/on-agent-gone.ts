import type { Agent } from '../../../libs/domain/session-state.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
import { capturePane, type Pane } from '../tmux/panes.ts';
import type { Probe } from '../tmux/probe.ts';
import type { Next, Visit } from '../visit.ts';
import { acknowledgeIfArrived } from './arrival.ts';
import { abandonBatch } from './batch.ts';
import { noteLastTurn } from './cut-short.ts';
import { fail } from './fail.ts';
import { releaseAgent } from './release-agent.ts';

/** Settles what the agent had and had not been given. The next message then respawns it. */
export async function onAgentGone(visit: Visit, agent: Agent, found: Probe): Promise<Next> {
  const { state } = visit;
  const pane = 'pane' in found && found.pane.epoch === agent.epoch ? found.pane : undefined;
  if (await acknowledgeIfArrived(visit, pane)) return 'revisit';

  const { batch } = state;
  const fields = visit.agentFields;
  releaseAgent(visit);
  if (agent.phase === 'intended' && !pane) {
    // We crashed before tmux heard of it.
    state.batch = undefined;
    return 'revisit';
  }
  visit.setActivity('dead');
  const hadStarted = agent.phase === 'running' || (agent.signals !== undefined && agent.signals.turn !== 'none');
  if (hadStarted) {
    visit.log('session.died', { ...fields, reason: found.state === 'dead' ? found.left : 'absent' });
    visit.report({ kind: 'died' });
    noteLastTurn(visit, agent);
    // Counted, or a message that kills its agent would respawn it for ever.
    const next = batch ? fail(visit, 'delivery', 'the agent ended before it confirmed the message') : 'revisit';
    abandonBatch(visit);
    return next;
  }

  const error = await lastWords(visit, pane);
  // Only the program's own exit speaks against the conversation. A killed one says nothing about it.
  const hasExited = pane !== undefined && !pane.wasKilled;
  if (agent.mode === 'resume' && hasExited) {
    visit.log('session.resume_failed', { ...fields, error });
    state.resumeFailed = true;
    state.batch = undefined;
    return 'revisit';
  }
  // If a fresh start fails as well, the program is at fault, and the conversation is worth another try.
  state.resumeFailed = undefined;
  if (hasExited) state.batch = undefined;
  else abandonBatch(visit);
  return fail(visit, 'spawn', error);
}

async function lastWords({ runner, state }: Visit, pane: Pane | undefined): Promise<string> {
  if (!pane) return `the tmux session went away while ${state.harness} was starting`;
  const screen = (await capturePane(runner.tmux, pane, '-J -S -50')) ?? [];
  const lines = screen.map((line) => line.trim()).filter((line) => line && !line.startsWith('Pane is dead'));
  const output = cleanText(lines.slice(-3).join(' | ')).text.slice(-300);
  return `${state.harness} exited at once${pane.exitStatus ? ` with status ${pane.exitStatus}` : ''}${output ? `: ${output}` : ''}`;
}
