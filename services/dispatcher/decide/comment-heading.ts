import type { CommentEvent } from '../../../libs/domain/inbox/github-events.ts';
import type { Actor } from '../../../libs/domain/work-item.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';

export function commentHeading({ comment, reviewState, path, line }: CommentEvent, { login }: Actor): string {
  if (comment.kind === 'issue-comment') return `Comment by ${login}`;
  if (comment.kind === 'review') return `Review by ${login} (${(reviewState ?? 'commented').replaceAll('_', ' ')})`;
  // A file's name is chosen by whoever opened the pull request.
  const file = JSON.stringify(cleanText(path ?? '').text);
  return `Review comment by ${login} on ${file}${line === undefined ? '' : `, line ${line}`}`;
}
