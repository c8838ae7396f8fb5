import { isEarlier, isSameLabel, needsStartCommand } from '../../../libs/domain/hearing.ts';
import type { Happening } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Refusal } from '../../../libs/domain/notice.ts';
import { type Control, lastWritten, type WorkItemRecord } from '../../../libs/domain/record.ts';
import type { CommentLink } from '../../../libs/domain/work-item.ts';
import type { Decision } from './decision.ts';

export interface Moment {
  at: number;
  commentId?: string;
}

/** Comment ids grow, which settles the order within one second. */
export function precedes(first: Moment, second: Moment): boolean {
  if (isEarlier(first.at, second.at)) return true;
  if (isEarlier(second.at, first.at) || !first.commentId || !second.commentId) return false;
  return BigInt(first.commentId) < BigInt(second.commentId);
}

/** Reviews and inline comments are numbered apart from conversation comments. */
export function orderingId(comment: Pick<CommentLink, 'kind' | 'id'> | undefined): string | undefined {
  return comment?.kind === 'issue-comment' ? comment.id : undefined;
}

export function isStale(record: WorkItemRecord, control: Control): boolean {
  // The time of a command from the host is an estimate, which must never be the reason that an agent works on.
  const halts = control.source === 'comment' && (control.command === 'stop' || control.command === 'pause');
  const last = halts ? lastWritten(record.control) : record.control;
  if (last && precedes(control, last)) return true;
  return control.command === 'start' && record.state !== undefined && isEarlier(control.at, record.state.at);
}

/** An event shows the ticket as it was then. The record may know better. */
function isOpen({ state }: WorkItemRecord, { ticket, at }: Happening): boolean {
  return state && !isEarlier(state.at, at) ? state.open : ticket.open;
}

function hasLabel({ label }: WorkItemRecord, { ticket, at, delivers }: Happening, name: string): boolean {
  if (!delivers && label && isEarlier(at, label.at)) return label.present;
  return ticket.labels.some((candidate) => isSameLabel(candidate, name));
}

/** Why this work item may not have a session, if it may not. */
export function spawnRefusal({ record, settings }: Decision, event: Happening): Refusal | undefined {
  if (settings.spawnOnUnmatched === 'never') return 'spawn-policy';
  if (!isOpen(record, event)) return 'item-closed';
  if (settings.spawnOnUnmatched === 'labeled' && !hasLabel(record, event, settings.autoExecuteLabel)) {
    return 'label-missing';
  }
  return undefined;
}

/** Whether an authorized person's event starts a session with no start command. A stop yields only to the label. */
export function startsByItself(decision: Decision, event: Happening, by: 'label' | 'activity'): boolean {
  if (needsStartCommand(decision.settings)) return false;
  if (decision.openSession || spawnRefusal(decision, event)) return false;
  const last = decision.record.control;
  if (!last) return true;
  if (isEarlier(event.at, last.at)) return false;
  return by === 'label' || last.command === 'start' || last.command === 'resume' || last.command === 'reset';
}
