import type { Audit } from '../../../libs/event-log/audit.ts';
import { auditEvent, type FieldsOf } from '../../../libs/event-log/audit-event.ts';

const LINES_PER_MINUTE = 60;

/** Anyone can cause a rejection, so past a cap they are counted rather than logged one by one. */
export function rejectionLog(audit: Audit): (fields: FieldsOf<'webhook.rejected'>) => void {
  let thisMinute = 0;
  return (fields) => {
    if (thisMinute === 0) {
      setTimeout(() => {
        const count = thisMinute - LINES_PER_MINUTE;
        thisMinute = 0;
        if (count > 0)
          void audit.alone(auditEvent('webhook.rejected', { source: 'gh-webhook', reason: 'flood', count }));
      }, 60_000).unref();
    }
    if (++thisMinute <= LINES_PER_MINUTE) void audit.alone(auditEvent('webhook.rejected', fields));
  };
}
