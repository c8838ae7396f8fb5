import type { HoldReason } from '../../../libs/domain/message.ts';
import type { SessionState } from '../../../libs/domain/session-state.ts';
import { traceFields } from '../../../libs/event-log/audit-event.ts';
import type { Next, Visit } from '../visit.ts';

/** How soon to look again. For the rest, whatever ends the wait also wakes the session. */
const POLL_MS: Partial<Record<HoldReason, number>> = {
  starting: 100,
  receipt: 100,
  working: 250,
  dialog: 500,
  draft: 500,
  'usage-limit': 1000,
  'tmux-away': 1000,
  stalled: 1000,
};
/** A long wait is polled less often, but at least this often. */
const SLOWEST_POLL_MS = 3000;
const BUSY_AGENT_POLL_MS = 5000;

/** These are steps of an ordinary delivery: not logged, and told only when they drag on. */
const ROUTINE: readonly HoldReason[] = ['briefing', 'receipt', 'retry', 'admission'];
const ROUTINE_PATIENCE_MS = 10_000;

/** These are news even to people who have been told of another wait. */
const NEEDS_A_PERSON: readonly HoldReason[] = ['dialog', 'usage-limit', 'stalled'];

/** Waits, at no cost in attempts. A long wait is told on the ticket once. */
export function hold(visit: Visit, cause: HoldReason): Next {
  const { state } = visit;
  const now = Date.now();
  const reason = cause === 'working' && state.isStalled ? 'stalled' : cause;
  const head = visit.waiting[0]?.payload;
  const before = state.hold;
  if (head && before?.reason !== reason && !ROUTINE.includes(reason)) {
    visit.log('dispatch.held', { ...traceFields(head), reason });
  }
  const isNewWait = !before || (before.reason !== reason && isNews(before.reason, reason, state));
  const held = isNewWait ? { reason, since: now, told: false } : { ...before, reason };
  state.hold = held;

  const tellAt = held.since + patienceMs(visit, reason);
  if (!held.told && now >= tellAt) {
    held.told = true;
    if (reason === 'capacity') state.toldQueued = true;
    visit.report({ kind: 'waited-long', reason, place: head?.place, terminal: state.agent && visit.terminal });
  }

  if (reason === 'retry') return { againAt: state.failure?.retryAt ?? now };
  const poll = state.agent || reason === 'tmux-away' ? POLL_MS[reason] : undefined;
  if (poll) return { againAt: now + Math.min(Math.max(poll, (now - held.since) / 10), SLOWEST_POLL_MS) };
  return held.told || !Number.isFinite(tellAt) ? 'done' : { againAt: tellAt };
}

function isNews(before: HoldReason, reason: HoldReason, { limit, toldQueued }: SessionState): boolean {
  if (before === 'paused' || before === 'retry' || (reason === 'capacity' && !toldQueued)) return true;
  if (before === 'capacity' || before === 'admission') return reason !== 'capacity' && reason !== 'admission';
  // A try to get past a usage limit passes through other waits, and is still the same wait.
  if (reason === 'usage-limit' && limit?.probes) return false;
  return NEEDS_A_PERSON.includes(reason) && (before === 'working' || before === 'stalled');
}

function patienceMs({ routing, state, wanted }: Visit, reason: HoldReason): number {
  // A failure ends in a delivery or a give-up, and a budget has a notice of its own.
  if (reason === 'retry' || (reason === 'paused' && wanted.isOverBudget)) return Number.POSITIVE_INFINITY;
  if (reason === 'usage-limit' || reason === 'stalled' || (reason === 'capacity' && !state.toldQueued)) return 0;
  return Math.max(routing.waitNoticeSeconds * 1000, ROUTINE.includes(reason) ? ROUTINE_PATIENCE_MS : 0);
}

/** Nothing can be delivered. The agent may still be waiting for a person. */
export function rest(visit: Visit): Next {
  const { state } = visit;
  if (state.activity === 'waiting') return hold(visit, 'dialog');
  if (state.activity === 'usage-limited') return hold(visit, 'usage-limit');
  if (state.agent && state.activity === 'starting') return hold(visit, 'starting');
  if (state.isStalled) return hold(visit, 'stalled');
  if (visit.waiting.length > 0) return hold(visit, 'paused');
  state.hold = undefined;
  // A spawn that nothing needs any more.
  if (state.activity === 'starting') visit.setActivity('dead');
  if (state.activity !== 'working') return 'done';
  // An interrupted turn fires no hook, and the last hook of a turn comes a moment before its end.
  const sinceLastHook = Date.now() - (state.agent?.signals?.at ?? 0);
  return { againAt: Date.now() + Math.min(Math.max(sinceLastHook, 200), BUSY_AGENT_POLL_MS) };
}
