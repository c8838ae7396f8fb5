import { settingsFor } from '../../libs/config/settings.ts';
import type { StatusChange } from '../../libs/domain/process/status.ts';
import { auditEvent } from '../../libs/event-log/audit-event.ts';
import type { Connected } from '../../libs/platform/connect.ts';
import { failureOf, ifThere } from '../../libs/platform/errors.ts';
import { backoffMs, type Consumer, DONE } from '../../libs/queue/consume.ts';

/** Sets the gate's commit status. Only the newest matters, and it is never given up while the code host is merely away. */
export function commitStatusesConsumer({ lanes, audit, config, platforms }: Connected): Consumer<StatusChange> {
  return {
    lane: lanes.commitStatuses,
    batch: 1000,
    retries: true,
    async handle({ key, head, entries, attempt, transaction }) {
      const { ref, heads, status, isOnlyIfOpen } = (entries.at(-1) ?? head).payload;
      for (const { pull, commit } of heads) {
        try {
          const host = platforms.codeHost(pull);
          if (isOnlyIfOpen && !(await ifThere(host.pulls?.read(pull)))?.ticket.open) continue;
          await host.setStatus?.(pull, commit, status);
          audit.within(transaction, auditEvent('graph.status_set', { work_item: ref, state: status.state, commit }));
        } catch (thrown) {
          const failure = failureOf(thrown);
          const { error } = failure;
          const will_retry = failure.kind !== 'permanent' || failure.needsCredentials === true;
          audit.within(transaction, auditEvent('graph.status_failed', { work_item: ref, error, will_retry }));
          if (failure.kind === 'permanent' && attempt === 1)
            lanes.inbox.append(transaction, key, { type: 'process', news: { kind: 'status-failed', error } });
          const at =
            'until' in failure
              ? failure.until
              : Date.now() + backoffMs(settingsFor(config(), pull).retryDelaySeconds, attempt);
          if (will_retry) return { outcome: 'retry', at, error };
        }
      }
      return DONE;
    },
  };
}
