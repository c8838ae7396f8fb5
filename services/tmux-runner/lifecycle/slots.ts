import type { RunningState } from '../../../libs/domain/session-state.ts';
import { hasDialog } from '../../../libs/domain/session-state.ts';
import { ADMISSION_KEY, leftoverId, type Slot } from '../../../libs/domain/slot.ts';
import { repositoryKey } from '../../../libs/domain/work-item.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { isToBeConfined } from './confinement.ts';
import { deliver } from './deliver.ts';
import { type AnyDraft, type Draft, deliverable, enter } from './draft.ts';
import type { Live, Next } from './step.ts';
import { hold, rest } from './wait.ts';

/** tmux tells a pane's last output only to the second. */
const ACTIVITY_RESOLUTION_MS = 1000;
/** An agent writes its transcript a moment after its turn ends, and a resume needs all of it. */
const TRANSCRIPT_FLUSH_MS = 500;

export function askForAdmission({ state, writes }: AnyDraft): void {
  writes.push({ kind: 'wake', runner: state.runner, key: ADMISSION_KEY });
}

function isForPerson(draft: AnyDraft): boolean {
  const messages = deliverable(draft);
  return messages.length === 0 || messages.some(({ kind }) => kind !== 'ci');
}

function putSlot(draft: AnyDraft, status: Slot['status'], leftover?: Slot['leftover']): void {
  const { runner, harness } = draft.state;
  const slot: Slot = {
    ...{ status, runner, harness, leftover },
    repository: repositoryKey(draft.record.item),
    forPerson: isForPerson(draft),
    since: draft.waiting[0]?.acceptedAt ?? draft.now,
  };
  draft.writes.push({ kind: 'put-slot', id: leftover ? leftoverId(leftover.epoch) : draft.itemId, slot });
  if (!leftover) draft.slot = slot;
  askForAdmission(draft);
}

/** Undefined once there is room to spawn; until then, the wait. */
export function awaitSlot(draft: Draft): Next | undefined {
  const { slot } = draft;
  // The agent that was asked to leave has died, and its successor has work to do.
  if (slot?.status === 'recalled') occupySlot(draft);
  if (slot && slot.status !== 'wanted') return undefined;
  if (slot?.forPerson !== isForPerson(draft)) putSlot(draft, 'wanted');
  return hold(draft, slot?.blockedBy ?? 'admission');
}

/** For an agent that is running whatever the cap says: one that was adopted, or one that cannot hibernate after all. */
export function occupySlot(draft: Draft): void {
  putSlot(draft, 'granted');
}

export function giveUpSlot(draft: AnyDraft): void {
  if (!draft.slot) return;
  draft.writes.push({ kind: 'remove-slot', id: draft.itemId });
  draft.slot = undefined;
  askForAdmission(draft);
}

/** At the end of a pass: a slot is kept only by an agent, or by a wait for one. */
export function settleSlot(draft: AnyDraft): void {
  const { state } = draft;
  const reason = state.phase === 'closed' ? undefined : state.delivery.hold?.reason;
  const isQueued = reason === 'admission' || reason === 'capacity' || reason === 'usage-limit';
  if (!('agent' in state) && !isQueued) giveUpSlot(draft);
}

/** An agent that outlives its session still takes room. `recalled` has its runner end it as soon as it can. */
export function leaveRunning(draft: AnyDraft, epoch: string, status: 'granted' | 'recalled'): void {
  const { tmuxName, socket } = draft.state.home;
  if (tmuxName && epoch) putSlot(draft, status, { ref: formatRef(draft.record.item), tmuxName, epoch, socket });
}

/** An agent with nothing to do, or one that has long waited for an answer, offers its room, and hibernates when that is needed or its time has come. */
export function restOrDeliver(draft: Draft, state: RunningState, live: Live): Next {
  const { now, settings } = draft;
  const { doing } = state;
  const idleSince = betweenTurnsSince(draft, state, live);
  if (idleSince !== undefined && isToBeConfined(draft, state.agent, live)) return endToConfine(draft, state, idleSince);
  const isResting = idleSince !== undefined && deliverable(draft).length === 0;
  const isAwaitingAnswer = hasDialog(state.agent) && mayBeEnded(draft, state, live);
  const quietSince = isAwaitingAnswer ? doing.since : isResting ? idleSince : undefined;
  const since = quietSince === undefined ? undefined : Math.max(quietSince, draft.wanted.awakeUntil ?? 0);
  const flushMs = draft.abilities?.hasHooks ? TRANSCRIPT_FLUSH_MS : 0;
  // Without hooks, only a long silence shows that it is not working, so it is never asked to leave early.
  const stayMs = Math.max(flushMs, isAwaitingAnswer ? settings.waitNoticeSeconds * 1000 : 0);
  const mayLeaveFrom = since !== undefined && flushMs ? since + stayMs : Number.POSITIVE_INFINITY;
  const offered = now >= mayLeaveFrom ? since : undefined;
  if (doing.name === 'idle' || doing.name === 'waiting') {
    if (offered !== undefined && doing.restingSince === undefined) askForAdmission(draft);
    doing.restingSince = offered;
  }
  // A recall can cross with the withdrawal of an offer.
  const isRecalled = draft.slot?.status === 'recalled';
  if (isRecalled && offered === undefined) occupySlot(draft);
  if (since === undefined) return deliver(draft, state, live);

  const next = isResting ? rest(draft) : deliver(draft, state, live);
  if (next === 'reread') return next;
  const dueAt = since + Math.max(settings.hibernateAfterSeconds * 1000, flushMs);
  if (now >= dueAt || (isRecalled && offered !== undefined)) {
    state.delivery.isToConfine = undefined;
    enter(draft, { phase: 'hibernating', agent: state.agent, restingSince: offered });
    return 'reread';
  }
  const againAt = typeof next === 'object' && 'againAt' in next ? next.againAt : dueAt;
  return { againAt: Math.min(againAt, dueAt, now < mayLeaveFrom ? mayLeaveFrom : dueAt) };
}

/** It goes before any waiting message, which the resumed agent gets. */
function endToConfine(draft: Draft, { agent, delivery }: RunningState, idleSince: number): Next {
  const flushedAt = idleSince + TRANSCRIPT_FLUSH_MS;
  if (draft.now < flushedAt) return { againAt: flushedAt };
  delivery.isToConfine = true;
  enter(draft, { phase: 'hibernating', agent });
  return 'reread';
}

/** Whether its conversation would go on, and ending it would surprise nobody. */
function mayBeEnded({ abilities, settings }: Draft, state: RunningState, { pane, paneCount }: Live): boolean {
  const canResume =
    abilities?.canResume && settings.tmux.resumeOnRespawn && state.agent.briefed && state.conversation.id;
  return Boolean(canResume) && !state.batch && pane.attached === 0 && paneCount <= 1;
}

/** Undefined while ending the agent could lose something or surprise someone. */
function betweenTurnsSince(draft: Draft, state: RunningState, live: Live): number | undefined {
  const { agent, doing } = state;
  const isBusy = live.observation.state !== 'idle' || doing.name !== 'idle' || agent.signals?.hasBackgroundWork;
  if (isBusy || !mayBeEnded(draft, state, live)) return undefined;
  const lastSign = draft.abilities?.hasHooks ? (agent.signals?.at ?? 0) : live.pane.activeAt + ACTIVITY_RESOLUTION_MS;
  return Math.max(lastSign, doing.since, state.deliveredAt ?? 0);
}
