import type { Logger } from 'pino';
import { type Lanes, SHARED_KEY } from '../queue/lanes.ts';
import type { Store } from '../store/store.ts';
import type { Transaction } from '../store/transaction.ts';
import { type AuditEvent, toLogLine } from './audit-event.ts';

export interface Audit {
  /** Logs the event exactly when the transaction commits. */
  within(transaction: Transaction, event: AuditEvent): void;
  /** For an event that goes with no write. Never rejects: the log must not stop work. */
  alone(event: AuditEvent): Promise<void>;
}

export function createAudit(store: Store, lanes: Lanes, log: Logger): Audit {
  const within = (transaction: Transaction, event: AuditEvent): void =>
    lanes.audit.append(transaction, SHARED_KEY, toLogLine(event));
  return {
    within,
    async alone(event: AuditEvent): Promise<void> {
      const transaction = store.transaction();
      within(transaction, event);
      await transaction.commit().catch(() => log.warn(event, 'Redis is away, so this event is only logged here'));
    },
  };
}
