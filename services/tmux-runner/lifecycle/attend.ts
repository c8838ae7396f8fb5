import type { Observation } from '../../../libs/agents/types.ts';
import type { Terminal } from '../../../libs/domain/notice.ts';
import type { Agent, Doing, ReachableState, RunningState } from '../../../libs/domain/session-state.ts';
import { hasDialog } from '../../../libs/domain/session-state.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
import { messageIdsIn } from '../../../libs/text/marker.ts';
import type { Pane } from '../tmux/panes.ts';
import { abandonBatch, acknowledgeIfArrived, givesReceipts, readTraces } from './batch.ts';
import { confinementNote } from './confinement.ts';
import { deliver } from './deliver.ts';
import { settleDialog } from './dialogs.ts';
import { agentFields, type Draft, deliverable, enter, log, report, terminalOf } from './draft.ts';
import { interrupt, isToInterrupt } from './interrupt.ts';
import { answerDueAt, relayAnswer, releaseRun, tellNews } from './news.ts';
import { askForAdmission, restOrDeliver } from './slots.ts';
import type { Live, Next, Observed, Sight } from './step.ts';
import { isAction } from './step.ts';
import { fail, hold, whenDue } from './wait.ts';

/** A program that is gone within this time never started. */
const PROBATION_MS = 1000;
/** One that is not ready by now has still started, and people need its attach command. */
const SLOW_START_MS = 10_000;
const LOOK_AGAIN_MS = 5000;

const LINE_MODE_NOTE =
  'its program reads lines instead of pastes, so each line of a message is an input of its own, and very long ones are broken up';

const DOING = { starting: 'starting', working: 'working', dialog: 'waiting', draft: 'idle', idle: 'idle' } as const;

/** Brings the state up to date with what was seen of the agent, and goes on from there. */
export function afterLook(draft: Draft, state: ReachableState, sight: Sight): Next {
  const { found, live } = sight;
  if (found.state === 'unknown') return onNoAnswer(draft, state, found.error);
  if (!live) return onGone(draft, state, sight);
  readTraces(draft, sight.traces);
  const { agent, batch } = state;
  const notes = [confinementNote(draft, agent, live), agent.readsLines ? LINE_MODE_NOTE : live.observation.degraded];
  agent.degraded = notes.filter(Boolean).join('; ') || undefined;
  if (state.phase === 'running') return attend(draft, state, live);

  state.phase = 'launched';
  if (!hasStarted(draft, state, live.observation))
    return deliver(draft, state, { ...live, observation: { state: 'starting' } });
  const fields = { ...agentFields(state), runner: draft.runner };
  if (state.conversation.id) log(draft, 'session.respawned', { ...fields, resumed: agent.mode === 'resume' });
  else log(draft, 'session.spawned', fields);
  report(draft, { kind: 'spawned', terminal: terminalOf(draft, agent) });
  enter(draft, { phase: 'running', agent, batch, doing: { name: 'starting', since: draft.now } });
  // Until now the pane had to outlive its program, to show why a start failed.
  const closeOnExit = !draft.settings.tmux.remainOnExit;
  return { kind: 'settle-pane', live, closeOnExit, askLineMode: !draft.abilities?.hasHooks };
}

function onNoAnswer(draft: Draft, state: ReachableState, error: string): Next {
  // The agent may have the batch, so giving it up could tell a person to send it twice.
  if (state.batch) return hold(draft, 'tmux-away');
  const next = whenDue(draft, () => fail(draft, 'delivery', error));
  // Nothing wakes us when tmux answers again, and an interrupt, a recall or a hibernation may be due.
  return noLaterThan(next, draft.now + LOOK_AGAIN_MS);
}

function noLaterThan(next: Next, againAt: number): Next {
  if (next === 'reread' || isAction(next)) return next;
  return { againAt: next === 'done' ? againAt : Math.min(next.againAt, againAt) };
}

export function afterSettling(draft: Draft, state: ReachableState, { live, result }: Observed<'settle-pane'>): Next {
  state.agent.readsLines = result.readsLines;
  return state.phase === 'running' ? attend(draft, state, live) : 'reread';
}

function probationMs({ settings }: Draft, { mode }: Agent): number {
  return mode === 'resume' ? settings.tmux.resumeProbeSeconds * 1000 : PROBATION_MS;
}

function hasStarted(draft: Draft, { agent }: ReachableState, observation: Observation): boolean {
  const [age, probation] = [draft.now - agent.startedAt, probationMs(draft, agent)];
  if (age >= Math.max(probation, PROBATION_MS)) agent.hasLasted = true;
  if (observation.state === 'starting') return age >= Math.max(SLOW_START_MS, probation);
  return draft.abilities?.hasHooks || age >= probation;
}

function attend(draft: Draft, state: RunningState, seen: Live): Next {
  const { agent } = state;
  tellNews(draft, agent, state.batch !== undefined);
  const settling = settleDialog(draft, state, seen);
  if (settling) return settling;
  // A hook may be waiting with nothing on the screen.
  const live: Live = hasDialog(agent) ? { ...seen, observation: { ...seen.observation, state: 'dialog' } } : seen;
  const { observation } = live;
  if (agent.signals) agent.signals.limitedAt = observation.limitedAt;
  // Spawns of this harness have been waiting for the limit to pass.
  if (state.doing.name === 'usage-limited' && observation.limitedAt === undefined) askForAdmission(draft);
  state.doing = doingNow(state.doing, observation, draft.now);
  if (DOING[observation.state] === 'idle') agent.restedAfter = agent.signals?.at;
  noteTurnError(draft, state, observation.turnError, terminalOf(draft, agent));

  if (state.doing.name === 'working') {
    // The pane proves nothing, since a spinner turns in a stuck agent too. Hooks and the transcript do.
    const lastSign = Math.max(agent.signals?.at ?? Number.POSITIVE_INFINITY, state.doing.since, live.transcriptAt ?? 0);
    const isStalled = lastSign <= draft.now - draft.settings.stallAfterSeconds * 1000;
    if (isStalled && !state.doing.isStalled) log(draft, 'session.stalled', agentFields(state));
    state.doing.isStalled = isStalled || undefined;
  }
  const answerAt = DOING[observation.state] === 'idle' ? answerDueAt(draft, agent) : undefined;
  if (answerAt !== undefined && draft.now >= answerAt) relayAnswer(draft, agent);
  const next = (isToInterrupt(draft) && interrupt(draft, state, live)) || restOrDeliver(draft, state, live);
  return answerAt === undefined || draft.now >= answerAt ? next : noLaterThan(next, answerAt);
}

function doingNow(before: Doing, { state, limitedAt }: Observation, since: number): Doing {
  const doing: Doing =
    limitedAt === undefined ? { name: DOING[state], since } : { name: 'usage-limited', since, probes: 0 };
  return doing.name === before.name ? before : doing;
}

/** Logs each turn that stops at an error, and tells the ticket at most once for each delivery. */
function noteTurnError(draft: Draft, state: ReachableState, error: string | undefined, terminal?: Terminal): void {
  const { conversation } = state;
  if (state.batch) return;
  if (error && !conversation.turnError) log(draft, 'session.turn_failed', { ...agentFields(state), error });
  conversation.turnError = error;
  if (!error || conversation.toldTurnError || !isLeftWaiting(draft, state)) return;
  conversation.toldTurnError = true;
  report(draft, { kind: 'cut-short', cause: { by: 'error', error, terminal } });
}

/** The agent had its message, so nothing will be retried, and no further one takes the conversation up again. */
function isLeftWaiting(draft: Draft, state: ReachableState): boolean {
  return state.batch === undefined && deliverable(draft).length === 0;
}

/** Settles what the agent had and had not been given. The next message then respawns it. */
function onGone(draft: Draft, state: ReachableState, { found, traces, screen }: Sight): Next {
  const { agent, conversation } = state;
  const pane = 'pane' in found && found.pane.epoch === agent.epoch ? found.pane : undefined;
  if (acknowledgeIfArrived(draft, pane, traces)) return 'reread';
  releaseRun(draft);
  if (state.phase === 'intended' && !pane) {
    // We crashed before tmux heard of it.
    enter(draft, { phase: 'pending' });
    return 'reread';
  }
  const hasLeft = found.state === 'dead' && (found.left === 'shell' || pane?.exitStatus === '0');
  if (agent.unconfirmed && !(hasLeft && showsLastPaste(agent, screen ?? [])))
    report(draft, { kind: 'cut-short', cause: { by: 'exit', comments: agent.unconfirmed.comments } });
  if (state.phase === 'running' || (agent.signals && agent.signals.turn !== 'none'))
    return onDied(draft, state, found.state === 'dead' ? found.left : 'absent');

  const error = lastWords(state.harness, pane, screen ?? []);
  // Only the program's own exit speaks against the conversation. A killed one says nothing about it.
  const hasExited = pane !== undefined && !pane.wasKilled;
  // Without hooks, only an early exit shows that it did not read the prompt on its command line.
  const isLate = draft.now - agent.startedAt >= Math.max(probationMs(draft, agent), PROBATION_MS);
  if (!hasExited || (isLate && state.batch?.via === 'argv' && !givesReceipts(draft, agent))) abandonBatch(draft);
  enter(draft, { phase: 'dead' });
  // If a fresh start fails as well, the program is at fault, and the conversation is worth another try.
  conversation.resumeFailed = (agent.mode === 'resume' && hasExited) || undefined;
  if (!conversation.resumeFailed) return fail(draft, 'spawn', error);
  log(draft, 'session.resume_failed', { ...agentFields(state), error });
  return 'reread';
}

/** Then it has read that, and all before it. In line mode the kernel echoes a paste, which proves nothing. */
function showsLastPaste({ unconfirmed, readsLines }: Agent, screen: readonly string[]): boolean {
  return !readsLines && messageIdsIn(screen.join('\n')).includes(unconfirmed?.lastId ?? '');
}

function onDied(draft: Draft, state: ReachableState, reason: string): Next {
  const { signals, restedAfter } = state.agent;
  log(draft, 'session.died', { ...agentFields(state), reason });
  report(draft, { kind: 'died' });
  if (signals?.turnError) noteTurnError(draft, state, signals.turnError);
  const wasInTurn = (signals?.turn === 'running' || signals?.turn === 'dialog') && signals.at !== restedAfter;
  if (wasInTurn && isLeftWaiting(draft, state)) report(draft, { kind: 'cut-short', cause: { by: 'death' } });
  // Counted, or a message that kills its agent would respawn it for ever.
  if (state.batch) fail(draft, 'delivery', 'the agent ended before it confirmed the message');
  abandonBatch(draft);
  enter(draft, { phase: 'dead' });
  return 'reread';
}

function lastWords(harness: string, pane: Pane | undefined, screen: readonly string[]): string {
  if (!pane) return `the tmux session went away while ${harness} was starting`;
  const lines = screen.map((line) => line.trim()).filter((line) => line && !line.startsWith('Pane is dead'));
  const output = cleanText(lines.slice(-3).join(' | ')).text.slice(-300);
  return `${harness} exited at once${pane.exitStatus ? ` with status ${pane.exitStatus}` : ''}${output ? `: ${output}` : ''}`;
}
