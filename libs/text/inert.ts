// What an agent wrote is posted under our login, which other bots obey and whose mentions reach people.
import { cleanText } from './clean-text.ts';

/** It shows as nothing, and no bot or mention reads past it. */
const JOINER = '\u2060';
const AT = /(?<![a-z\d])(?:@|&(?:commat|#0*64|#x0*40);)(?!\s|$)/gi;
/** `/approve`, `!build`, `.deploy`: a sign and a word at the start of a line. */
const COMMAND = /^([^\S\n]*)([/!.])(?=[a-z][\w-]*(?:\s|$))/gim;
const FENCE = /^([^\S\n]*)(`{3,}(?=[^`]*$)|~{3,})\s*([\w+#-]*)/;
const CODE_SPAN = /((?<![`\\])(`{1,3})(?!`)[^\n]{0,1000}?[^`\n]\2(?!`))/;
const OTHER_TAG = /<(?!\/?(?:details|summary|br|b|i|em|strong|sub|sup|kbd)\s?\/?>|https?:\/\/[^\s<>]+>)(?=[a-z/!?])/gi;

function mayAct(code: string): boolean {
  return code.search(AT) >= 0 || code.search(COMMAND) >= 0;
}

function asEntities(text: string, signs: RegExp): string {
  return text.replace(signs, (sign) => `&#${sign.charCodeAt(0)};`);
}

/** Bots read a comment's source, code included. Entities hide it from them, and it is still shown and copied exactly. */
function codeBlock(code: string, language: string): string {
  if (mayAct(code)) {
    const escaped = asEntities(code, /[&<>@]|(?<=^[^\S\n]*)[/!.]/gm);
    return `<pre>${escaped}</pre>`;
  }
  const fence = '`'.repeat(Math.max(2, ...(code.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}${language}\n${code}\n${fence}`;
}

function inertProse(prose: string): string {
  const pieces = prose.replace(/<!--(?:(?!<!--)[\s\S])*?-->/g, '').split(CODE_SPAN);
  // `split` gives the text before a span, the span, and its backticks.
  return pieces
    .map((piece, index) => {
      if (index % 3 === 2) return '';
      // The code host would fetch an image, and so carry its address out of the sandbox.
      const mayFetch = /<[a-z!]|!\[/i.test(piece);
      if (index % 3 === 0)
        return piece
          .replace(/https?:\/\/[^\s<>]+/g, (url) => url.replaceAll('@', '%40'))
          .replace(AT, `$&${JOINER}`)
          .replace(OTHER_TAG, '&lt;')
          .replaceAll('![', `!${JOINER}[`);
      if (!mayFetch && piece.search(AT) < 0) return piece;
      return `<code>${asEntities(piece.replace(/^`+|`+$/g, ''), /[&<>@*_~`[\]\\$]/g)}</code>`;
    })
    .join('')
    .replace(COMMAND, `$1${JOINER}$2`);
}

/** An agent's Markdown, fit to post: it reads the same, but mentions nobody, holds no bot's command and loads no image. */
export function inertMarkdown(markdown: string): string {
  const lines = cleanText(markdown).text.split('\n');
  const parts: string[] = [];
  let proseFrom = 0;
  for (let at = 0; at < lines.length; at++) {
    const [, indent = '', fence, language = ''] = FENCE.exec(lines[at] ?? '') ?? [];
    if (!fence) continue;
    if (at > proseFrom) parts.push(inertProse(lines.slice(proseFrom, at).join('\n')));
    const first = ++at;
    const closing = new RegExp(`^\\s*${fence}+\\s*$`);
    while (at < lines.length && !closing.test(lines[at] ?? '')) at++;
    const code = lines.slice(first, at).map((line) => (line.startsWith(indent) ? line.slice(indent.length) : line));
    // At the margin, it is a code block whatever came before it.
    parts.push(`${parts.length > 0 ? '\n' : ''}${codeBlock(code.join('\n'), language)}`);
    proseFrom = at + 1;
  }
  if (proseFrom < lines.length) parts.push(inertProse(lines.slice(proseFrom).join('\n')));
  return parts.join('\n');
}

/** One line of someone else's words, such as a title or a step of a plan, for use inside a line of ours. */
export function inertLine(text: string): string {
  return cleanText(text).text.replace(/\s+/g, ' ').trim().replace(AT, `$&${JOINER}`).replace(COMMAND, `${JOINER}$2`);
}

/** The same, where the line is read as Markdown. */
export function inertInMarkdown(text: string): string {
  return inertProse(cleanText(text).text.replace(/\s+/g, ' ').trim());
}

/** What would not be seen, as escapes. */
export function spellOut(text: string): string {
  return text.replace(
    /[^\P{Cc}\t\n]|[\p{DI}\p{Cs}\u2028\u2029]/gu,
    (unseen) => `\\u{${unseen.codePointAt(0)?.toString(16)}}`,
  );
}

/** Every character of it, for a person who is asked to approve it. */
export function shownExactly(text: string): string {
  return codeBlock(spellOut(text), 'text');
}
