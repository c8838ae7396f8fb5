import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { Harness, Observation } from '../../../libs/agents/harness.ts';
import { applyHookRecord } from '../../../libs/agents/hooks/hook-record.ts';
import { SPOOL_FOLDER } from '../../../libs/agents/hooks/hook-script.ts';
import { readSpool } from '../../../libs/agents/hooks/spool.ts';
import type { Activity, Agent } from '../../../libs/domain/session-state.ts';
import { askForAdmission } from '../capacity/slot.ts';
import { capturePane, type Pane } from '../tmux/panes.ts';
import { closeOnExit, markConversation } from '../tmux/sessions.ts';
import type { Visit } from '../visit.ts';
import { noteTurnError } from './cut-short.ts';
import { LINE_MODE_NOTE, readsLines } from './line-mode.ts';
import { meterUsage } from './meter-usage.ts';

/** A program that is gone within this time never started. */
const PROBATION_MS = 1000;
/** One that is not ready by now has still started, and people need its attach command. */
const SLOW_START_MS = 10_000;

const ACTIVITIES: Record<Observation['state'], Activity> = {
  starting: 'starting',
  working: 'working',
  dialog: 'waiting',
  draft: 'idle',
  idle: 'idle',
};

/** Brings the state up to date with a live agent. */
export async function observe(visit: Visit, harness: Harness, agent: Agent, pane: Pane): Promise<Observation> {
  const { runner, state } = visit;
  const spoolFolder = harness.hasHooks ? join(runner.environment.runFolder(agent.epoch), SPOOL_FOLDER) : undefined;
  runner.watcher.follow(visit.itemId, agent.epoch, spoolFolder);
  if (agent.phase === 'intended') agent.phase = 'launched';
  if (harness.hasHooks) await readHooks(visit, agent);

  const observation = await harness.observe({
    epoch: agent.epoch,
    startedAt: agent.startedAt,
    wasReady: state.activity !== 'starting',
    isAdopted: agent.mode === 'adopted',
    signals: agent.signals,
    pane,
    screen: async () => (await capturePane(runner.tmux, pane, '-e')) ?? [],
  });
  state.degraded = agent.readsLines ? LINE_MODE_NOTE : observation.degraded;
  if (agent.briefed && state.conversationId && pane.conversationId !== state.conversationId) {
    await markConversation(runner.tmux, pane, state.harness, state.conversationId);
  }
  if (agent.phase === 'launched') {
    if (!hasStarted(visit, harness, agent, observation)) return { state: 'starting' };
    await confirmStart(visit, agent, pane);
    if (!harness.hasHooks) agent.readsLines = await readsLines(runner.host, pane);
  }

  if (agent.signals) agent.signals.limitedAt = observation.limitedAt;
  // Spawns of this harness have been waiting for the limit to pass.
  if (state.limit && observation.limitedAt === undefined) askForAdmission(visit);
  state.limit = observation.limitedAt === undefined ? undefined : (state.limit ?? { probes: 0 });
  visit.setActivity(state.limit ? 'usage-limited' : ACTIVITIES[observation.state]);
  if (ACTIVITIES[observation.state] === 'idle') agent.restedAfter = agent.signals?.at;
  noteTurnError(visit, observation.turnError);
  await meterUsage(visit, harness, agent);
  const isStalled = state.activity === 'working' && (await isSilent(visit, agent));
  if (isStalled && !state.isStalled) visit.log('session.stalled', visit.agentFields);
  state.isStalled = isStalled || undefined;
  return observation;
}

/** The pane proves nothing, since a spinner turns in a stuck agent too. Hooks and the transcript do. */
async function isSilent({ routing, state }: Visit, { signals }: Agent): Promise<boolean> {
  if (!signals) return false;
  const quietSince = Date.now() - routing.stallAfterSeconds * 1000;
  if (Math.max(signals.at, state.activitySince) > quietSince) return false;
  return ((await stat(signals.transcript ?? '').catch(() => undefined))?.mtimeMs ?? 0) <= quietSince;
}

/** What the hooks said is stored before their files go, so a crash loses no receipt. */
export async function readHooks(visit: Visit, agent: Agent): Promise<void> {
  const { state } = visit;
  const spool = await readSpool(visit.runner.environment.runFolder(agent.epoch));
  agent.signals = spool.records.reduce(applyHookRecord, agent.signals);
  const current = agent.signals?.conversationId;
  if (agent.briefed && current && current !== state.conversationId) {
    state.conversationId = current;
    visit.log('session.conversation_changed', visit.agentFields);
  }
  if (spool.records.length > 0) await visit.save();
  await spool.discard();
}

function hasStarted(visit: Visit, harness: Harness, agent: Agent, observation: Observation): boolean {
  const age = Date.now() - agent.startedAt;
  const probation = agent.mode === 'resume' ? visit.routing.tmux.resumeProbeSeconds * 1000 : PROBATION_MS;
  if (age >= Math.max(probation, PROBATION_MS)) agent.hasLasted = true;
  if (observation.state === 'starting') return age >= Math.max(SLOW_START_MS, probation);
  return harness.hasHooks || age >= probation;
}

async function confirmStart(visit: Visit, agent: Agent, pane: Pane): Promise<void> {
  const { runner, terminal } = visit;
  agent.phase = 'running';
  const fields = { ...visit.agentFields, runner: runner.name };
  if (visit.state.conversationId) visit.log('session.respawned', { ...fields, resumed: agent.mode === 'resume' });
  else visit.log('session.spawned', fields);
  if (terminal) visit.report({ kind: 'spawned', terminal });
  // Until now the pane had to outlive its program, to show why a start failed.
  if (!visit.routing.tmux.remainOnExit) await closeOnExit(runner.tmux, pane);
}
