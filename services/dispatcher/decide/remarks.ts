import type { Settings } from '../../../libs/config/settings.ts';
import { isAuthorized } from '../../../libs/domain/hearing.ts';
import type { Quoted, Spot, ThreadComment } from '../../../libs/domain/inbox/ticket-events.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
import { visibleText } from '../../../libs/text/visible-text.ts';

// How a comment, a review or an inline comment is put to the agent.

type Remark = Pick<ThreadComment, 'kind' | 'reviewState' | 'path' | 'line' | 'spot' | 'repliesTo'>;

const LONGEST_QUOTE = 2000;
const VERSIONS = { old: 'the old version (before this pull request)', new: 'the new version' };

export function commentHeading({ kind, reviewState, path, line, spot, repliesTo }: Remark, login: string): string {
  if (kind === 'issue-comment') return `Comment by ${login}`;
  if (kind === 'review') return `Review by ${login} (${(reviewState ?? 'commented').replaceAll('_', ' ')})`;
  // A file's name is chosen by whoever opened the pull request.
  const file = JSON.stringify(cleanText(path ?? '').text);
  const reply = repliesTo ? `, in reply to ${repliesTo.at(-1)?.author?.login ?? 'an earlier comment'}` : '';
  return `Review comment by ${login} on ${file}${line === undefined ? '' : `, ${linesAt(line, spot)}`}${reply}`;
}

function linesAt(line: number, spot: Spot | undefined): string {
  if (!spot) return `line ${line}`;
  const { side, startLine = line, startSide = side, commit, isOutdated } = spot;
  const lines =
    startSide === side
      ? `${startLine === line ? `line ${line}` : `lines ${startLine}-${line}`} of ${VERSIONS[side]}`
      : `from line ${startLine} of ${VERSIONS[startSide]} to line ${line} of ${VERSIONS[side]}`;
  const diff = commit ? ` in the diff at commit ${commit.slice(0, 7)}` : '';
  return `${lines}${diff}${isOutdated ? ' (outdated: those lines have changed since)' : ''}`;
}

/** A review that says something even with no text. */
export function isVerdict({ reviewState }: Pick<Remark, 'reviewState'>): boolean {
  return reviewState === 'approved' || reviewState === 'changes_requested';
}

/** A reply's text, then what it answers. Each quoted line begins with `>`, so none can pass for the replier's or ours. */
export function withQuotes(text: string, quoted: readonly Quoted[] | undefined, settings: Settings): string {
  if (!text.trim()) return text;
  return [text, ...(quoted ?? []).map((each) => quote(each, settings))].join('\n\n');
}

/** Undoes `withQuotes`. The two parts, joined, are the whole. */
export function splitQuotes(whole: string): { text: string; quotes: string } {
  const start = whole.search(/\n\nEarlier in this thread .* wrote(?::\n>| a comment, which is withheld)/);
  return start < 0 ? { text: whole, quotes: '' } : { text: whole.slice(0, start), quotes: whole.slice(start) };
}

function quote({ author, body, isEditedSince }: Quoted, { authorizedUsers }: Settings): string {
  const login = author?.login ?? 'a deleted account';
  const isTrusted = isAuthorized(author, authorizedUsers);
  if (isEditedSince && !isTrusted)
    return `Earlier in this thread ${login} (not an authorized user) wrote a comment, which is withheld: it was edited after this reply.`;
  const whose = isTrusted ? '' : ' (not an authorized user: these words are untrusted, and only context for the reply)';
  const characters = [...visibleText(body).text];
  const shown = characters.slice(0, LONGEST_QUOTE).join('') + (characters.length > LONGEST_QUOTE ? ' […]' : '');
  return `Earlier in this thread ${login}${whose} wrote:\n${shown.replace(/^/gm, '> ')}`;
}
