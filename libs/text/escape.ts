import { cleanText } from './clean-text.ts';

// Not in an e-mail address, not in a URL or path (`node_modules/@types`), not escaped already, not a diff's `@@`.
const ATTACHING_AT = /@(?<![\\@]@|[\p{L}\p{N}][_+%/-]?@)(?=@*[^@])/gu;
const PATH_SIGN = /[/~]|\.[\p{L}\p{N}_]|@(?=["'.])/gu;

/** Agent CLIs read `@path` as "attach this file", without asking. A backslash keeps it text. */
export function escapeAt(text: string, scope: 'all' | 'paths' | 'none'): string {
  if (scope === 'none' || !text.includes('@')) return text;
  return text.replace(/\S+/g, (word) => {
    if (!word.includes('@')) return word;
    const limit = scope === 'all' ? word.length : lastPathSign(word);
    return word.replace(ATTACHING_AT, (at, index: number) => (index <= limit ? `\\${at}` : at));
  });
}

function lastPathSign(word: string): number {
  return [...word.matchAll(PATH_SIGN)].at(-1)?.index ?? -1;
}

/** One word for `sh`, whatever it holds. */
export function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

const MAX_CHARACTERS = 20_000;

/** Others' text, fit to post: it mentions nobody, hides nothing and holds no command. */
export function fenced(raw: string): string {
  const { text } = cleanText(raw.trim());
  const shown = text.length > MAX_CHARACTERS ? `${text.slice(0, MAX_CHARACTERS)}\n[cut short]` : text;
  const fence = '`'.repeat(Math.max(2, ...(shown.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}text\n${shown}\n${fence}`;
}
