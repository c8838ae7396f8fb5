import { cleanText } from './clean-text.ts';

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
