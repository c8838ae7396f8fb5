import type { Agent } from '../../../libs/domain/session-state.ts';
import { acknowledgeIfArrived } from '../steps/arrival.ts';
import { endAgent } from '../steps/end-agent.ts';
import type { LiveAgent } from '../steps/live-agent.ts';
import { releaseAgent } from '../steps/release-agent.ts';
import type { Probe } from '../tmux/probe.ts';
import { killSession } from '../tmux/sessions.ts';
import type { Next, Visit } from '../visit.ts';
import { askForAdmission, giveUpSlot, occupySlot } from './slot.ts';

/** tmux tells a pane's last output only to the second. */
const ACTIVITY_RESOLUTION_MS = 1000;
/** An agent writes its transcript a moment after its turn ends, and a resume needs all of it. */
const TRANSCRIPT_FLUSH_MS = 500;
const RETRY_MS = 2000;

/** Follows each step of a live agent: hibernates it when its time has come or its room is needed. */
export async function considerHibernation(visit: Visit, live: LiveAgent, next: Next): Promise<Next> {
  if (next === 'revisit') return next;
  const { state, runner } = visit;
  const now = Date.now();
  const since = restingSince(visit, live);
  // Without hooks, only a long silence shows that it is not working, so it is never asked to leave early.
  const mayLeaveFrom =
    since !== undefined && live.harness.hasHooks ? since + TRANSCRIPT_FLUSH_MS : Number.POSITIVE_INFINITY;
  const offered = now >= mayLeaveFrom ? since : undefined;
  const wasOffered = state.restingSince !== undefined;
  state.restingSince = offered;
  if (offered !== undefined && !wasOffered) askForAdmission(visit);

  // Read even if nothing is on offer, since a recall can cross with the withdrawal of one.
  const isRecalled = (await runner.store.slots.get(visit.itemId))?.status === 'recalled';
  if (isRecalled && offered === undefined) occupySlot(visit);
  if (since === undefined) return next;
  const dueAt =
    since + Math.max(visit.routing.hibernateAfterSeconds * 1000, live.harness.hasHooks ? TRANSCRIPT_FLUSH_MS : 0);
  if (now >= dueAt || (isRecalled && offered !== undefined)) {
    // Stored first, so that a crash halfway is not taken for a death, and nothing more is pasted.
    live.agent.phase = 'hibernating';
    return 'revisit';
  }
  return {
    againAt: Math.min(next === 'done' ? dueAt : next.againAt, dueAt, now < mayLeaveFrom ? mayLeaveFrom : dueAt),
  };
}

/** Undefined while ending the agent could lose something or surprise someone. */
function restingSince(visit: Visit, { harness, agent, pane, paneCount, observation }: LiveAgent): number | undefined {
  const { state, wanted, routing } = visit;
  const canResume = harness.canResume && routing.tmux.resumeOnRespawn && agent.briefed && state.conversationId;
  const isBusy =
    observation.state !== 'idle' ||
    state.limit ||
    agent.signals?.hasBackgroundWork ||
    state.batch ||
    visit.deliverable.length > 0;
  if (!canResume || isBusy || pane.attached > 0 || paneCount > 1) return undefined;
  const lastSign = harness.hasHooks ? (agent.signals?.at ?? 0) : pane.activeAt + ACTIVITY_RESOLUTION_MS;
  return Math.max(lastSign, state.activitySince, state.deliveredAt ?? 0, wanted.awakeUntil ?? 0);
}

/** Ends the agent and its tmux session. The conversation and the checkout stay, and so does any message that came meanwhile. */
export async function hibernate(visit: Visit, agent: Agent, found: Probe): Promise<Next> {
  const { state, runner } = visit;
  if (found.state === 'unknown') return { againAt: Date.now() + RETRY_MS };
  const pane = found.state !== 'absent' && found.pane.epoch === agent.epoch ? found.pane : undefined;
  if (pane && !pane.dead && state.tmuxName && (await endAgent(runner, state.tmuxName, pane)) === 'survived') {
    return { againAt: Date.now() + RETRY_MS };
  }
  if (pane) await killSession(runner.tmux, pane);
  await acknowledgeIfArrived(visit, pane);
  visit.log('session.hibernated', visit.agentFields);
  releaseAgent(visit);
  giveUpSlot(visit);
  visit.setActivity('hibernated');
  return 'revisit';
}
