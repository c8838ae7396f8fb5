import type { Notice, PostResult } from '../../libs/domain/notice.ts';
import { type AuditEvent, auditEvent, traceFields } from '../../libs/event-log/audit-event.ts';

export function noticeAudit({ ref, content }: Notice, result: PostResult, willRetry: boolean): AuditEvent {
  const about = { work_item: ref, ...traceFields('comment' in content ? content : {}) };
  if (result.outcome === 'posted') {
    const posted = { ...about, url: result.url };
    if (content.kind === 'attach')
      return auditEvent('session.announced', { ...posted, tmux_target: content.terminal.tmuxName });
    if (content.kind === 'gave-up')
      return auditEvent('poll.giveup_reported', { ...posted, attempts: content.attempts });
    return auditEvent('notice.posted', { ...posted, kind: content.kind });
  }
  const failed = { ...about, error: result.error, will_retry: willRetry };
  if (content.kind === 'attach')
    return auditEvent('session.announce_failed', { ...failed, tmux_target: content.terminal.tmuxName });
  if (content.kind === 'gave-up') return auditEvent('poll.giveup_report_failed', failed);
  return auditEvent('notice.failed', { ...failed, kind: content.kind });
}
