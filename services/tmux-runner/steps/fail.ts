import type { FailureCause } from '../../../libs/domain/message.ts';
import { traceFields } from '../../../libs/event-log/audit-event.ts';
import { backoffMs } from '../../../libs/queue/consume.ts';
import { VERSION } from '../../../libs/runtime/version.ts';
import type { Next, Visit } from '../visit.ts';

export function isBackingOff({ state: { failure }, wanted }: Visit): boolean {
  return failure !== undefined && failure.retryAt > Date.now() && failure.at >= (wanted.releasedAt ?? 0);
}

/** Spends an attempt of the messages at the head of the outbox, which stay there until they are given up. */
export function fail(visit: Visit, cause: FailureCause, error: string, { isFinal = false } = {}): Next {
  const { state } = visit;
  const at = Date.now();
  const attempts = (state.failure?.attempts ?? 0) + 1;
  const will_retry = !isFinal && attempts < visit.runner.config().polling.maxRetries;
  const failed = visit.waiting.slice(0, Math.max(state.batch?.size ?? 0, 1)).map(({ payload }) => payload);
  const fields = { harness: state.harness, error, will_retry };
  if (cause !== 'delivery') visit.log('session.spawn_failed', fields);
  if (!state.agent) visit.setActivity('dead');
  for (const message of failed) visit.log('dispatch.failed', { ...traceFields(message), ...fields, attempt: attempts });

  if (will_retry && failed.length > 0) {
    state.failure = { attempts, error, at, retryAt: at + backoffMs(visit.routing.retryDelaySeconds, attempts) };
    return 'revisit';
  }
  const giveUps = visit
    .take(failed.length)
    .map((message) => ({ message, attempts, cause, error, version: VERSION, at }));
  if (giveUps.length > 0) visit.report({ kind: 'gave-up', giveUps, tmuxName: state.tmuxName });
  state.failure = undefined;
  state.batch = undefined;
  state.hold = undefined;
  return 'revisit';
}
