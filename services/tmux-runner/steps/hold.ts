import type { HoldReason } from '../../../libs/domain/hold.ts';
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
  capacity: 1000,
};
/** A long wait is polled less often, but at least this often. */
const SLOWEST_POLL_MS = 3000;
const BUSY_AGENT_POLL_MS = 5000;

/** These are steps of an ordinary delivery, not worth a line in the log. */
const ROUTINE: readonly HoldReason[] = ['briefing', 'receipt', 'retry'];

/** Waits, at no cost in attempts. A long wait is told on the ticket once, however its reason changes. */
export function hold(visit: Visit, reason: HoldReason): Next {
  const { state } = visit;
  const now = Date.now();
  const head = visit.waiting[0]?.payload;
  if (head && state.hold?.reason !== reason && !ROUTINE.includes(reason)) {
    visit.log('dispatch.held', { ...traceFields(head), reason });
  }
  const held = { since: now, told: false, ...state.hold, reason };
  // An agent that needs a person is news, even if people were told that it was busy.
  if (state.hold?.reason === 'working' && (reason === 'dialog' || reason === 'usage-limit')) {
    Object.assign(held, { since: now, told: false });
  }
  state.hold = held;

  const tellAt = reason === 'usage-limit' ? now : held.since + visit.routing.waitNoticeSeconds * 1000;
  const isWorthTelling = reason !== 'retry' && (!ROUTINE.includes(reason) || now - held.since > 10_000);
  if (!held.told && now >= tellAt && isWorthTelling) {
    held.told = true;
    visit.report({ kind: 'waited-long', reason, place: head?.place, terminal: state.agent && visit.terminal });
  }

  if (reason === 'retry') return { againAt: state.failure?.retryAt ?? now };
  const poll = POLL_MS[reason];
  if (poll) return { againAt: now + Math.min(Math.max(poll, (now - held.since) / 10), SLOWEST_POLL_MS) };
  return held.told ? 'done' : { againAt: Math.max(tellAt, now + 1000) };
}

/** Nothing can be delivered. The agent may still be waiting for a person. */
export function rest(visit: Visit): Next {
  const { state } = visit;
  if (state.activity === 'waiting') return hold(visit, 'dialog');
  if (state.activity === 'usage-limited') return hold(visit, 'usage-limit');
  if (state.agent && state.activity === 'starting') return hold(visit, 'starting');
  if (visit.waiting.length > 0) return hold(visit, 'paused');
  state.hold = undefined;
  if (state.activity !== 'working') return 'done';
  // An interrupted turn fires no hook, and the last hook of a turn comes a moment before its end.
  const sinceLastHook = Date.now() - (state.agent?.signals?.at ?? 0);
  return { againAt: Date.now() + Math.min(Math.max(sinceLastHook, 200), BUSY_AGENT_POLL_MS) };
}
