import { socketFlags } from '../../../libs/domain/notice.ts';
import type { Agent } from '../../../libs/domain/session-state.ts';
import { leftoverId } from '../../../libs/domain/slot.ts';
import { traceFields } from '../../../libs/event-log/audit-event.ts';
import { shellWord } from '../../../libs/text/escape.ts';
import type { Pane } from '../tmux/panes.ts';
import { nextBatch } from './batch.ts';
import { agentFields, type Draft, enter, log, needsAgent, report, terminalOf } from './draft.ts';
import { releaseRun } from './news.ts';
import { awaitSlot, occupySlot } from './slots.ts';
import type { Next, Observed } from './step.ts';
import { fail, hold } from './wait.ts';

/** Starts the agent, or finds that it is running: a name, a slot, a folder, then tmux. Later passes judge whether it stayed up. */
export function spawn(draft: Draft, observed: Observed | undefined): Next {
  switch (observed?.kind) {
    case 'claim-name':
      return onName(draft, observed);
    case 'mark-pane': {
      const { result } = observed;
      if (result.outcome === 'ok') return adopt(draft, observed.tmuxName, { ...observed.pane, epoch: observed.epoch });
      return fail(draft, 'spawn', 'error' in result ? result.error : 'the tmux server went away');
    }
    case 'free-name':
      return onFreed(draft, observed);
    case 'prepare-folder':
      return onFolder(draft, observed);
    case 'prepare-run':
      return onRun(draft, observed);
    case 'create-session':
      return onCreated(draft, observed);
    default:
      return { kind: 'claim-name' };
  }
}

/** Deals with whatever holds the session's name. */
function onName(draft: Draft, { result }: Observed<'claim-name'>): Next {
  const { slug, tmuxName, occupant, sandboxProblem, isDiskFull } = result;
  Object.assign(draft.state.home, { slug, tmuxName });
  if (occupant.state === 'unknown') return fail(draft, 'spawn', occupant.error);
  if (occupant.state === 'absent' && changeServer(draft)) return 'reread';
  if (occupant.state === 'absent' && !occupant.hasServer && !draft.mayStartServer) return hold(draft, 'tmux-away');
  if (occupant.state !== 'live' && isDiskFull && needsAgent(draft)) return hold(draft, 'disk-full');
  if (occupant.state !== 'live' && sandboxProblem && needsAgent(draft))
    return hold(draft, 'no-sandbox', sandboxProblem);
  if (occupant.state === 'absent') return onNameFree(draft, tmuxName);
  const { pane, panes } = occupant;
  if (occupant.state === 'dead') {
    // A shell or another pane may hold a person's work.
    const isInUse = panes.some(
      ({ id, dead, attached }) => !dead && (id !== pane.id || occupant.left !== 'shell' || attached > 0),
    );
    return { kind: 'free-name', tmuxName, pane, by: isInUse ? 'rename' : 'kill' };
  }
  const isHandedOver = !pane.owner && draft.wanted.adopt?.tmuxName === tmuxName && draft.state.delivery.seq === 0;
  if (pane.owner === draft.itemId || isHandedOver)
    return pane.epoch ? adopt(draft, tmuxName, pane) : { kind: 'mark-pane', tmuxName, pane, epoch: draft.newId };
  const tmux = ['tmux', ...socketFlags(draft.state.home.socket).map(shellWord)].join(' ');
  const remedy = `end it with \`${tmux} kill-session -t =${tmuxName}\`, or rename it`;
  return fail(draft, 'occupied', `the tmux session ${tmuxName} is running, but the-loop did not start it; ${remedy}`);
}

/** For a session that has nothing left on its tmux server. False if that is the one on which agents are started. */
function changeServer({ state: { home }, socket }: Draft): boolean {
  const isElsewhere = (home.socket ?? socket) !== socket;
  home.socket = socket;
  return isElsewhere;
}

/** Takes over a live agent of this work item, instead of spawning over it. */
function adopt(draft: Draft, tmuxName: string, pane: Pane): Next {
  const { conversation, delivery } = draft.state;
  const agent: Agent = {
    ...{ tmuxName, epoch: pane.epoch, mode: 'adopted', startedAt: 0 },
    briefed: conversation.id !== undefined || draft.wanted.adopt !== undefined,
    tokenHash: pane.tokenHash || undefined,
    isConfined: pane.isConfined || undefined,
    conversationId: conversation.id ?? (pane.conversationId || undefined),
  };
  if (agent.tokenHash) draft.writes.push({ kind: 'grant-token', tokenHash: agent.tokenHash });
  delivery.seq = Math.max(delivery.seq, pane.seq) + 1;
  enter(draft, { phase: 'running', agent, doing: { name: 'idle', since: draft.now } });
  occupySlot(draft);
  draft.writes.push({ kind: 'remove-slot', id: leftoverId(pane.epoch) });
  log(draft, 'session.respawn_averted', agentFields(draft.state));
  report(draft, { kind: 'spawned', terminal: terminalOf(draft, agent) });
  return 'reread';
}

function onFreed(draft: Draft, { tmuxName, pane, result: { after, error: cause } }: Observed<'free-name'>): Next {
  if (after.state === 'absent') return changeServer(draft) ? 'reread' : onNameFree(draft, tmuxName);
  if (after.state === 'unknown') return fail(draft, 'spawn', after.error);
  if (after.pane.pid !== pane.pid) return 'reread';
  const error = `the dead tmux session ${tmuxName} could not be removed${cause ? `: ${cause}` : ''}`;
  const trace = traceFields(draft.waiting[0] ?? {});
  log(draft, 'dispatch.dropped', { ...trace, level: 'error', reason: 'session-occupied', error });
  return fail(draft, 'occupied', error, { isFinal: true });
}

function onNameFree(draft: Draft, tmuxName: string): Next {
  if (!needsAgent(draft)) {
    enter(draft, { phase: 'dead' });
    return 'reread';
  }
  const queued = awaitSlot(draft);
  if (queued) return queued;
  enter(draft, { phase: 'pending' });
  return { kind: 'prepare-folder', tmuxName };
}

function onFolder(draft: Draft, { tmuxName, result }: Observed<'prepare-folder'>): Next {
  const { home, conversation } = draft.state;
  if (result.outcome === 'failed') return fail(draft, 'checkout', result.error);
  if (result.outcome === 'created') {
    const { path, strategy, branch } = result.checkout;
    log(draft, 'workspace.prepared', { strategy, checkout: path, branch });
  }
  if (result.outcome !== 'given') {
    home.checkout = result.checkout;
    for (const { gap, error } of result.problems) log(draft, 'workspace.incomplete', { reason: gap, error });
    if (result.checkout.gaps) report(draft, { kind: 'checkout-incomplete', gaps: result.checkout.gaps });
  }
  home.cwd = result.outcome === 'given' ? result.cwd : result.checkout.path;
  if (!result.isStillWanted) return 'reread';
  const mayResume = draft.abilities?.canResume && draft.settings.tmux.resumeOnRespawn && !conversation.resumeFailed;
  const resume = (mayResume && conversation.id) || undefined;
  const batch = nextBatch(draft, resume !== undefined, 'argv');
  return { kind: 'prepare-run', tmuxName, epoch: draft.newId, cwd: home.cwd, resume, batch };
}

function onRun(draft: Draft, observed: Observed<'prepare-run'>): Next {
  const { tmuxName, epoch, cwd, resume, batch: planned, result } = observed;
  const { trust, run } = result;
  const fields = { harness: draft.state.harness, cwd };
  // A failure costs a dialog, so the spawn goes on.
  if (trust?.error !== undefined) log(draft, 'workspace.trust_failed', { ...fields, error: trust.error });
  else if (trust) log(draft, 'workspace.trusted', { ...fields, applied: trust.applied });
  draft.state.delivery.seq = planned.seq;
  if ('error' in run) return fail(draft, 'spawn', run.error);

  const { command, ...ids } = run;
  const mode = resume ? 'resume' : 'fresh';
  const agent: Agent = { ...ids, tmuxName, epoch, mode, startedAt: draft.now, briefed: mode === 'resume' };
  if (draft.settings.sandbox.enabled) agent.isConfined = true;
  const batch = { ...planned, via: command.promptVia };
  enter(draft, { phase: 'intended', agent, batch });
  draft.writes.push({ kind: 'grant-token', tokenHash: run.tokenHash });
  return { kind: 'create-session', agent, batch, command };
}

function onCreated(draft: Draft, { agent, batch, result }: Observed<'create-session'>): Next {
  // Without an answer the session may exist, so the intent stays for the next probe to settle.
  if (result.outcome === 'unknown') return fail(draft, 'spawn', result.error);
  if (result.outcome === 'ok') enter(draft, { phase: 'launched', agent, batch });
  if (result.outcome === 'ok' || result.outcome === 'no-server') return 'reread';
  releaseRun(draft);
  enter(draft, { phase: 'pending' });
  // Whoever holds the name is not this run. The next pass adopts, refuses or clears it.
  return result.outcome === 'name-taken' ? 'reread' : fail(draft, 'spawn', `tmux refused the session: ${result.error}`);
}
