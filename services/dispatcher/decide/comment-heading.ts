import type { ThreadComment } from '../../../libs/domain/inbox/ticket-events.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';

type Remark = Pick<ThreadComment, 'kind' | 'reviewState' | 'path' | 'line'>;

export function commentHeading({ kind, reviewState, path, line }: Remark, login: string): string {
  if (kind === 'issue-comment') return `Comment by ${login}`;
  if (kind === 'review') return `Review by ${login} (${(reviewState ?? 'commented').replaceAll('_', ' ')})`;
  // A file's name is chosen by whoever opened the pull request.
  const file = JSON.stringify(cleanText(path ?? '').text);
  return `Review comment by ${login} on ${file}${line === undefined ? '' : `, line ${line}`}`;
}

/** A review that says something even with no text. */
export function isVerdict({ reviewState }: Pick<Remark, 'reviewState'>): boolean {
  return reviewState === 'approved' || reviewState === 'changes_requested';
}
