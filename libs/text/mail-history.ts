// A reply by e-mail brings the earlier thread with it, and many mail programs do not mark that with `>`.
// The patterns go by shape, since the words differ with the language.

const ADDRESS = /[\w*]@[\w*]/;
const HEADER = /^\**\p{L}[\p{L} -]{0,24}\** ?[:：]/u;
const FEWEST_HEADERS = 3;
const DIVIDER = /^(?:-{2,} ?\p{L}[\p{L} ]{0,40}-{2,}|_{10,})$/u;
const YEAR_AND_TIME = /\b20\d\d\b.{0,40}\b\d\d?:\d\d\b/;
const FOOTER =
  /^(?:Reply to this email directly, (?:or )?view it on |You are receiving this because |View it on .{1,100} or reply to this email directly)/;
/** No mail program writes a longer one. */
const LONGEST_LINE = 300;

export interface Mail {
  /** What the author wrote this time. */
  fresh: string;
  /** From an earlier mail, as far as its platform's footer shows. */
  earlier: string;
  /** Either of the two. */
  doubtful: string;
}

/** The three parts, joined, are the text. */
export function splitMail(text: string): Mail {
  if (!text.includes('@') && !/this email|receiving this/.test(text)) return { fresh: text, earlier: '', doubtful: '' };
  const raw = text.split(/(?<=\n)/);
  let isInCode = false;
  const lines = raw.map((line) => {
    if (/^ {0,3}(?:```|~~~)/.test(line)) isInCode = !isInCode;
    return isInCode ? '```' : line.slice(0, LONGEST_LINE).trim();
  });
  const footer = lines.findLastIndex((line) => FOOTER.test(line));
  const start = lines.findIndex((_, index) => beginsMail(lines, index));
  const part = (from: number, to?: number): string => raw.slice(from, to).join('');
  if (start < 0) return { fresh: footer < 0 ? text : '', earlier: '', doubtful: footer < 0 ? '' : text };
  const end = Math.max(footer + 1, start);
  return { fresh: part(0, start), earlier: part(start, end), doubtful: part(end) };
}

function beginsMail(lines: readonly string[], index: number): boolean {
  const line = lines[index] ?? '';
  if (!line || line.startsWith('>')) return false;
  const [next = '', ...later] = lines.slice(index + 1, index + 8).filter(Boolean);
  if (DIVIDER.test(line)) return areHeaders([next, ...later]);
  if (areHeaders([line, next, ...later])) return true;
  // "On <date>, <sender> wrote:", which may be wrapped once.
  const [attribution, quoted = ''] = /[:：]$/.test(line) ? [line, next] : [`${line} ${next}`, later[0]];
  const isAttribution = YEAR_AND_TIME.test(line) && ADDRESS.test(attribution) && /[:：]$/.test(attribution);
  return isAttribution && !quoted.startsWith('>');
}

function areHeaders(lines: readonly string[]): boolean {
  const first = lines.slice(0, FEWEST_HEADERS);
  return first.length === FEWEST_HEADERS && ADDRESS.test(first[0] ?? '') && first.every((line) => HEADER.test(line));
}
