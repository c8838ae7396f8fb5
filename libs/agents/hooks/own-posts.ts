import type { Message } from '../../domain/message.ts';

// An agent that has the operator's `gh` login can post as an authorized person. Its hooks show what it ran.

const POSTS = /\bgh\s+(?:(?:issue|pr)\s+(?:comment|review|close|reopen)|api\b[^\n]*\/(?:comments|reviews|replies))\b/;
/** `gh` prints the new comment's address, and nothing else. */
const ADDRESS = /^https?:\/\/\S+#issuecomment-\d+$/m;
const REMEMBERED = 6;
const LONGEST = 1000;
/** A person could write anything shorter by chance. */
const SHORTEST = 20;
const COMPARED = 200;

/** Quoting for the shell changes all else. */
function lettersOf(text: string): string {
  return text.replace(/\\[nt]|[^\p{L}\p{N}]/gu, '');
}

/** Adds the traces of a tool call that posts: its words, and the address that it printed. */
export function withOwnPost(known: string[] | undefined, command: string, output: string): string[] | undefined {
  if (!POSTS.test(command)) return known;
  const words = lettersOf(command.slice(command.search(POSTS))).slice(0, LONGEST);
  const address = /\bgh\s+api\b/.test(command) ? undefined : ADDRESS.exec(output)?.[0].slice(0, LONGEST);
  return [...new Set([...(known ?? []), words, ...(address ? [address] : [])])].slice(-REMEMBERED);
}

export function isOwnPost(known: readonly string[] | undefined, { kind, comment, text }: Message): boolean {
  if (!known || kind !== 'comment' || !comment) return false;
  const words = lettersOf(text).slice(0, COMPARED);
  return known.some((trace) => trace === comment.url || (words.length >= SHORTEST && trace.includes(words)));
}
