import type { FailureCause, HoldReason } from '../../../libs/domain/message.ts';
import {
  activityOf,
  agentOf,
  batchOf,
  hasDialog,
  isReachable,
  isStalled,
  type OpenState,
} from '../../../libs/domain/session-state.ts';
import { traceFields } from '../../../libs/event-log/audit-event.ts';
import { backoffMs } from '../../../libs/queue/consume.ts';
import { VERSION } from '../../../libs/runtime/version.ts';
import { type Draft, enter, log, needsAgent, report, take, terminalOf } from './draft.ts';
import type { Next } from './step.ts';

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
  'no-sandbox': 1000,
  'disk-full': 1000,
};
/** Without an agent, only these are polled. */
const OF_THE_HOST: readonly HoldReason[] = ['tmux-away', 'no-sandbox', 'disk-full'];
/** A long wait is polled less often, but at least this often. */
const SLOWEST_POLL_MS = 3000;
const BUSY_AGENT_POLL_MS = 5000;

/** These are steps of an ordinary delivery: not logged, and told only when they drag on. */
const ROUTINE: readonly HoldReason[] = ['briefing', 'receipt', 'retry', 'admission'];
const ROUTINE_PATIENCE_MS = 10_000;

/** These are news even to people who have been told of another wait. */
const NEEDS_A_PERSON: readonly HoldReason[] = ['dialog', 'usage-limit', 'stalled'];

/** Waits, at no cost in attempts. A long wait is told on the ticket once, with `detail`. */
export function hold(draft: Draft, cause: HoldReason, detail?: string): Next {
  const { state, now } = draft;
  const { delivery } = state;
  const agent = agentOf(state);
  const reason = cause === 'working' && isStalled(state) ? 'stalled' : cause;
  const [head] = draft.waiting;
  const before = delivery.hold;
  if (head && before?.reason !== reason && !ROUTINE.includes(reason)) {
    log(draft, 'dispatch.held', { ...traceFields(head), reason });
  }
  const isNewWait = !before || (before.reason !== reason && isNews(before.reason, reason, state));
  const held = isNewWait ? { reason, since: now, told: false } : { ...before, reason };
  delivery.hold = held;

  const tellAt = held.since + patienceMs(draft, reason);
  if (!held.told && now >= tellAt) {
    held.told = true;
    if (reason === 'capacity') delivery.toldQueued = true;
    report(draft, {
      kind: 'waited-long',
      reason,
      detail,
      place: head?.place,
      terminal: agent && terminalOf(draft, agent),
    });
  }

  if (reason === 'retry') return { againAt: delivery.failure?.retryAt ?? now };
  const poll = agent || OF_THE_HOST.includes(reason) ? POLL_MS[reason] : undefined;
  if (poll) return { againAt: now + Math.min(Math.max(poll, (now - held.since) / 10), SLOWEST_POLL_MS) };
  return held.told || !Number.isFinite(tellAt) ? 'done' : { againAt: tellAt };
}

function isNews(before: HoldReason, reason: HoldReason, state: OpenState): boolean {
  if (before === 'no-sandbox' || reason === 'no-sandbox') return true;
  if (before === 'paused' || before === 'retry' || (reason === 'capacity' && !state.delivery.toldQueued)) return true;
  if (before === 'capacity' || before === 'admission') return reason !== 'capacity' && reason !== 'admission';
  // A try to get past a usage limit passes through other waits, and is still the same wait.
  const hasProbed = state.phase === 'running' && state.doing.name === 'usage-limited' && state.doing.probes > 0;
  if (reason === 'usage-limit' && hasProbed) return false;
  return NEEDS_A_PERSON.includes(reason) && (before === 'working' || before === 'stalled');
}

function patienceMs({ settings, state, wanted }: Draft, reason: HoldReason): number {
  // A failure ends in a delivery or a give-up, and a budget has a notice of its own.
  if (reason === 'retry' || (reason === 'paused' && wanted.isOverBudget)) return Number.POSITIVE_INFINITY;
  // So has a request.
  if (reason === 'dialog' && hasDialog(agentOf(state))) return Number.POSITIVE_INFINITY;
  if (reason === 'usage-limit' || reason === 'stalled' || reason === 'no-sandbox') return 0;
  if (reason === 'capacity' && !state.delivery.toldQueued) return 0;
  return Math.max(settings.waitNoticeSeconds * 1000, ROUTINE.includes(reason) ? ROUTINE_PATIENCE_MS : 0);
}

/** Nothing can be delivered. The agent may still be waiting for a person. */
export function rest(draft: Draft): Next {
  const { state, now } = draft;
  const [activity, agent] = [activityOf(state), agentOf(state)];
  if (activity === 'waiting') return hold(draft, 'dialog');
  if (activity === 'usage-limited') return hold(draft, 'usage-limit');
  if (agent && activity === 'starting') return hold(draft, 'starting');
  if (isStalled(state)) return hold(draft, 'stalled');
  if (draft.waiting.length > 0) return hold(draft, 'paused');
  state.delivery.hold = undefined;
  // A spawn that nothing needs any more.
  if (state.phase === 'pending') enter(draft, { phase: 'dead' });
  if (activity !== 'working') return 'done';
  // An interrupted turn fires no hook, and the last hook of a turn comes a moment before its end.
  const sinceLastHook = now - (agent?.signals?.at ?? 0);
  return { againAt: now + Math.min(Math.max(sinceLastHook, 200), BUSY_AGENT_POLL_MS) };
}

export function isBackingOff({ state, wanted, now }: Draft): boolean {
  const { failure } = state.delivery;
  return failure !== undefined && failure.retryAt > now && failure.at >= (wanted.releasedAt ?? 0);
}

/** Makes the attempt only when the agent is needed, and the last failure's pause is over. */
export function whenDue(draft: Draft, attempt: () => Next): Next {
  if (!needsAgent(draft)) return rest(draft);
  return isBackingOff(draft) ? hold(draft, 'retry') : attempt();
}

/** Spends an attempt of the messages at the head of the outbox, which stay there until they are given up. */
export function fail(draft: Draft, cause: FailureCause, error: string, { isFinal = false } = {}): Next {
  const { state, now: at } = draft;
  const { delivery } = state;
  const attempts = (delivery.failure?.attempts ?? 0) + 1;
  const will_retry = !isFinal && attempts < draft.maxRetries;
  const failed = draft.waiting.slice(0, Math.max(batchOf(state)?.size ?? 0, 1));
  const fields = { harness: state.harness, error, will_retry };
  if (cause !== 'delivery') log(draft, 'session.spawn_failed', fields);
  if (!agentOf(state)) enter(draft, { phase: 'dead' });
  for (const message of failed)
    log(draft, 'dispatch.failed', { ...traceFields(message), ...fields, attempt: attempts });

  if (will_retry && failed.length > 0) {
    delivery.failure = { attempts, error, at, retryAt: at + backoffMs(draft.settings.retryDelaySeconds, attempts) };
    return 'reread';
  }
  const giveUps = take(draft, failed.length).map((message) => ({
    message,
    attempts,
    cause,
    error,
    version: VERSION,
    at,
  }));
  if (giveUps.length > 0) report(draft, { kind: 'gave-up', giveUps, tmuxName: state.home.tmuxName });
  delivery.failure = undefined;
  delivery.hold = undefined;
  if (isReachable(state)) state.batch = undefined;
  return 'reread';
}
