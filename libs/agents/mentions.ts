import type { AgentFolder } from '../sandbox/agent-files.ts';

/** How an agent reads `@path` as "attach this file", which it does without asking. */
export interface Mentions {
  /** Finds each `@` that can begin one. */
  sign: RegExp;
  /** What follows a sign that attaches something, whatever files there are. */
  always: RegExp;
}

// Not in an e-mail address, not in a URL or path (`node_modules/@types`), not escaped already, not a diff's `@@`.
const ANY_SIGN = /@(?<![\\@]@|[\p{L}\p{N}][_+%/-]?@)(?=@*[^@])/gu;

/** By a harness's `escapeAt`. */
export const MENTIONS: Record<'all' | 'paths' | 'none', Mentions | undefined> = {
  all: { sign: ANY_SIGN, always: /^/ },
  paths: { sign: ANY_SIGN, always: /^["']\S|[\\*]\S*\w/ },
  none: undefined,
};

/** We cannot look there. */
const OUTSIDE = /^[/~$]|(^|\/)\.\.(\W|$)|^\.\/?\W*$/;
/** What an agent may leave off a name: closing punctuation, a line number, the rest of a sentence. */
const TAIL = /^\W*$|^[#,;:!?()[\]{}`'"]/;
const LONGEST_PATH = 1024;
/** Beyond these, every mention counts as a file. */
const MOST_LOOKUPS = 5000;

/**
 * Puts a backslash before each `@` that would attach something, and leaves the rest as written. `folders` are those
 * that a relative path may start from, or undefined if they are unknown.
 */
export function escapeMentions(
  text: string,
  mentions: Mentions | undefined,
  folders: readonly AgentFolder[] | undefined,
): string {
  if (!mentions || !text.includes('@')) return text;
  let lookups = 0;

  function isIn(folder: AgentFolder, written: string): boolean {
    for (const { index } of written.matchAll(/(?<=.)(?=\W|$)/gu)) {
      const [isEnd, isStep] = [TAIL.test(written.slice(index)), written[index] === '/'];
      if (!isEnd && !isStep) continue;
      if (++lookups > MOST_LOOKUPS) return true;
      const found = folder.entry(written.slice(0, index));
      if (found && (isEnd || found.isSymbolicLink())) return true;
    }
    return false;
  }

  const attaches = (rest: string): boolean =>
    !folders ||
    lookups > MOST_LOOKUPS ||
    rest.length > LONGEST_PATH ||
    mentions.always.test(rest) ||
    OUTSIDE.test(rest) ||
    folders.some((folder) => [...new Set([rest, rest.normalize()])].some((each) => isIn(folder, each)));

  return text.replace(/\S+/g, (word) =>
    word.replace(mentions.sign, (at, index: number) => (attaches(word.slice(index + 1)) ? `\\${at}` : at)),
  );
}
