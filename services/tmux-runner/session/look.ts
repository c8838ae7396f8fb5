import { basename, dirname, join } from 'node:path';
import { SPOOL_FOLDER } from '../../../libs/agents/hooks/script.ts';
import { transcriptFolder } from '../../../libs/agents/transcript.ts';
import { type Agent, activityOf, agentOf, batchOf, type Signals } from '../../../libs/domain/session-state.ts';
import { addUsage, type Meter, NO_USAGE } from '../../../libs/domain/usage.ts';
import { listBranchLogs, readPushedBranches } from '../checkout/pushed.ts';
import { mailboxOf } from '../delivery/send.ts';
import { followGrants } from '../gateway/runs.ts';
import type { Sight, Traces } from '../lifecycle/step.ts';
import { driverOf, type Pass } from '../runner.ts';
import { capturePane } from '../tmux/panes.ts';
import { type Probe, probeAgent } from '../tmux/probe.ts';
import { markConversation } from '../tmux/sessions.ts';
import { homeOf } from './confine.ts';
import { maskFor } from './mask.ts';

export async function find(pass: Pass): Promise<Sight> {
  const { runner, state } = pass;
  const { tmuxName } = state.home;
  const never: Probe = { state: 'absent', hasServer: false };
  const found = tmuxName ? await probeAgent(runner, tmuxName, agentOf(state)?.epoch) : never;
  return { found, traces: found.state === 'unknown' ? undefined : await readTraces(pass) };
}

export async function observe(pass: Pass, { agent }: { agent: Agent }): Promise<Sight> {
  const { runner, state } = pass;
  const { epoch, startedAt } = agent;
  const found = await probeAgent(runner, agent.tmuxName, epoch);
  if (found.state === 'unknown') return { found };
  const pane = found.state !== 'absent' && found.pane.epoch === epoch ? found.pane : undefined;
  if (!pane || found.state !== 'live') {
    const isTelling = state.phase !== 'running' || agent.unconfirmed;
    const screen = pane && isTelling ? await capturePane(runner.tmux, pane, '-J -S -50') : undefined;
    return { found, screen, traces: await readTraces(pass) };
  }

  followGrants(pass);
  const driver = driverOf(pass);
  const checkout = unconfinedCheckout(pass, agent);
  runner.watcher.follow(
    pass.itemId,
    epoch,
    driver.readHooks && join(runner.environment.runFolder(epoch), SPOOL_FOLDER),
    checkout ? () => listBranchLogs(checkout).length : undefined,
  );
  const signals = await readSignals(pass, agent);
  const home = homeOfAgent(pass, agent);
  const observation = await driver.observe({
    ...{ epoch, startedAt, signals, home, pane },
    wasReady: activityOf(state) !== 'starting',
    isAdopted: agent.mode === 'adopted',
    screen: async () => (await capturePane(runner.tmux, pane, '-e')) ?? [],
  });
  const conversationId = signals?.conversationId ?? state.conversation.id;
  if (agent.briefed && conversationId && pane.conversationId !== conversationId)
    await markConversation(runner.tmux, pane, state.harness, conversationId);
  const transcript = observation.state === 'working' ? signals?.transcript : undefined;
  const transcriptAt = transcript ? transcriptFolder(home, transcript).stat(transcript)?.mtimeMs : undefined;
  // After the observation, so that the mail of a turn that is over has come as far as it will.
  const traces = await tracesWith(pass, agent, signals);
  return { found, traces, live: { pane, paneCount: found.panes.length, observation, transcriptAt, mail: traces.mail } };
}

export async function readTraces(pass: Pass): Promise<Traces | undefined> {
  const agent = agentOf(pass.state);
  return agent && pass.driver && tracesWith(pass, agent, await readSignals(pass, agent));
}

function unconfinedCheckout({ state }: Pass, { isConfined }: Agent): string | undefined {
  return isConfined ? undefined : state.home.checkout?.path;
}

function homeOfAgent(pass: Pass, { isConfined }: Agent): string | undefined {
  return isConfined ? homeOf(pass) : undefined;
}

async function readSignals(pass: Pass, { epoch, signals, tokenHash }: Agent): Promise<Signals | undefined> {
  const { runner, driver, tidyUps } = pass;
  const news = await driver?.readHooks?.(runner.environment.runFolder(epoch), signals, maskFor(pass, tokenHash));
  if (news) tidyUps.push(news.discard);
  return news?.signals ?? signals;
}

async function tracesWith(pass: Pass, agent: Agent, signals: Signals | undefined): Promise<Traces> {
  const batch = batchOf(pass.state);
  const metered = signals?.transcript ? await meterUsage(pass, agent, signals.transcript) : undefined;
  const checkout = unconfinedCheckout(pass, agent);
  const pushed = checkout ? readPushedBranches(checkout) : undefined;
  return {
    signals,
    metered,
    pushed,
    mail: batch?.via === 'mailbox' ? mailboxOf(pass, { agent, batch })?.state() : undefined,
  };
}

/** A conversation that has moved to another transcript is first read to the end of its old one. */
async function meterUsage(pass: Pass, agent: Agent, transcript: string): Promise<Traces['metered']> {
  const { epoch } = agent;
  const readUsage = pass.driver?.readUsage;
  if (!readUsage) return undefined;
  const run = {
    epoch,
    runFolder: pass.runner.environment.runFolder(epoch),
    home: homeOfAgent(pass, agent),
    since: pass.wanted.createdAt,
  };
  const last = followCopy(structuredClone(pass.state.conversation.meter), transcript);
  const usage = last ? await readUsage({ ...run, meter: last }) : NO_USAGE;
  if (last?.transcript === transcript) return { meter: last, usage };
  const meter = { transcript, epoch, files: {}, cost: 0, savedCost: 0 };
  return { meter, usage: addUsage(usage, await readUsage({ ...run, meter })) };
}

/** A transcript is named after its conversation. One that was carried into a sandbox, or out, is counted on from where it was. */
function followCopy(meter: Meter | undefined, transcript: string): Meter | undefined {
  if (!meter || basename(meter.transcript) !== basename(transcript)) return meter;
  const moved = (path: string): string => dirname(transcript) + path.slice(dirname(meter.transcript).length);
  const files = Object.fromEntries(Object.entries(meter.files).map(([path, cursor]) => [moved(path), cursor]));
  return { ...meter, transcript, files };
}
