import type { Happening } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Control, WorkItemRecord } from '../../../libs/domain/record.ts';
import type { CommentLink } from '../../../libs/domain/work-item.ts';

/** GitHub's times are whole seconds, so ours are compared no finer. */
export function isEarlier(at: number, than: number): boolean {
  return Math.floor(at / 1000) < Math.floor(than / 1000);
}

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
  if (record.control && precedes(control, record.control)) return true;
  return control.command === 'start' && record.state !== undefined && isEarlier(control.at, record.state.at);
}

/** An event shows the ticket as it was then. The record may know better. */
export function isOpen({ state }: WorkItemRecord, { ticket, at }: Happening): boolean {
  return state && !isEarlier(state.at, at) ? state.open : ticket.open;
}

export function hasLabel({ label }: WorkItemRecord, { ticket, at, delivers }: Happening, name: string): boolean {
  if (!delivers && label && isEarlier(at, label.at)) return label.present;
  return ticket.labels.some((candidate) => isSameLabel(candidate, name));
}

export function isSameLabel(first: string, second: string): boolean {
  return first.toLowerCase() === second.toLowerCase();
}
