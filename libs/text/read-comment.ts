import { type CleanedText, cleanText } from './clean-text.ts';
import { splitMail } from './mail-history.ts';
import { GAP, scanMarkdown, withCodeSpans } from './scan-markdown.ts';
import { mayHideText, toSource, withoutHidden } from './visible-text.ts';

export interface CommentReading<C extends string> extends CleanedText {
  /** Keywords on lines of the author's own prose that begin with one. More than one is ambiguous. */
  commands: C[];
  /** Each line that begins with a command, and the words after that. */
  lines: { command: C; words: string }[];
  /** Whether the comment has such lines, and anything besides them. */
  hasOtherLines: boolean;
  /** Keywords that the author wrote, but not as commands. */
  mentioned: C[];
  /** Whether the comment says anything besides its commands and punctuation. */
  hasOtherText: boolean;
  /** Keywords that would be commands, but stand in what may be an earlier e-mail. */
  doubtful: C[];
  /** A command is followed by what looks like an option. None takes any. */
  hasOptions: boolean;
}

const SAYS_SOMETHING = /[^\s\p{P}`~|<>^=+]/u;
// Phones turn two hyphens into a dash.
const OPTION = /^\s+(?:(?:--?|[–—])\p{L}|\[?[\w.-]+=\S|[a-z][\w-]*:\w)/u;
const LONE_CODE_SPAN = /^\n* {0,3}(`+)([^`\n]+)\1[\s.!]*$/;

export function readComment<C extends string>(
  markdown: string,
  keywords: Readonly<Record<C, string>>,
): CommentReading<C> {
  const finder = finderFor(keywords);
  const source = toSource(markdown);
  const whole = read(source, finder);
  const { fresh, doubtful } = splitMail(source);
  if (fresh === source) return whole;
  const own = read(fresh, finder);
  // What the whole hides stays hidden, whatever its parts show alone.
  const among = (part: C[]): C[] => part.filter((command) => whole.commands.includes(command));
  const shown = splitMail(whole.text);
  return {
    ...own,
    text: shown.fresh + shown.earlier.replace(/^(?=.) ?/gms, '> ') + shown.doubtful,
    removed: whole.removed,
    commands: among(own.commands),
    lines: own.lines.filter(({ command }) => whole.commands.includes(command)),
    doubtful: among(read(doubtful, finder).commands),
  };
}

function read<C extends string>(source: string, finder: KeywordFinder<C>): CommentReading<C> {
  const needsParse = mayHideText(source) || finder.mayOccurIn(cleanText(source).text);
  const { cuts, prose, spans } = needsParse ? scanMarkdown(source) : { cuts: [], prose: [], spans: [] };
  const visible = withoutHidden(source, cuts);

  const commands = new Set<C>();
  const lines: CommentReading<C>['lines'] = [];
  let hasOtherLines = false;
  const written = new Set<C>(copiedAsCode(visible.text, finder));
  let [saysMore, hasOptions] = [false, false];
  for (const line of prose.filter(Boolean)) {
    const shown = cleanText(line.replaceAll(GAP, '')).text;
    const first = finder.beginning(shown);
    // It must begin the line both as written and as shown: a removal never makes a command.
    const isCommand = first !== undefined && first === finder.beginning(line);
    if (isCommand)
      lines.push({ command: first, words: cleanText(withCodeSpans(finder.after(shown), spans)).text.trim() });
    else hasOtherLines ||= SAYS_SOMETHING.test(shown);
    for (const command of finder.all(shown)) (isCommand ? commands : written).add(command);
    hasOptions ||= isCommand && OPTION.test(finder.strip(shown.trimStart()));
    saysMore ||= SAYS_SOMETHING.test(isCommand ? finder.strip(shown) : shown);
  }
  return {
    ...visible,
    commands: [...commands],
    lines,
    hasOtherLines: lines.length > 0 && hasOtherLines,
    mentioned: [...written].filter((command) => !commands.has(command)),
    hasOtherText: commands.size > 0 ? saysMore : SAYS_SOMETHING.test(visible.text),
    doubtful: [],
    hasOptions,
  };
}

function copiedAsCode<C extends string>(text: string, finder: KeywordFinder<C>): C[] {
  const code = LONE_CODE_SPAN.exec(text)?.[2];
  return code !== undefined && finder.strip(code).trim() === '' ? finder.all(code) : [];
}

// Compiling the patterns costs more than reading a comment, and the keywords rarely change.
let latest: { key: string; finder: KeywordFinder<string> } | undefined;

function finderFor<C extends string>(keywords: Readonly<Record<C, string>>): KeywordFinder<C> {
  const key = JSON.stringify(keywords);
  if (latest?.key !== key) latest = { key, finder: new KeywordFinder<string>(keywords) };
  return latest.finder as KeywordFinder<C>;
}

const WORD = String.raw`[\p{L}\p{N}\p{M}_]`;
// Editors slip zero-width marks in beside spaces.
const BLANK = String.raw`[\s\u200b\u200e\u200f\u2060]`;
const SPACE = String.raw`[\u200b\u200e\u200f\u2060]*\s${BLANK}*`;

const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

class KeywordFinder<C extends string> {
  readonly #commands: C[];
  readonly #anywhere: RegExp;
  readonly #atStart: RegExp;
  readonly #parts: RegExp[][];

  constructor(keywords: Readonly<Record<C, string>>) {
    const enabled = (Object.entries(keywords) as [C, string][])
      .map(([command, keyword]) => ({ command, phrase: keyword.trim().replace(/\s+/g, ' ') }))
      .filter(({ phrase }) => phrase !== '')
      .sort((a, b) => b.phrase.length - a.phrase.length);
    const choices = enabled.map(({ phrase }) => `(${escapeRegExp(phrase).replaceAll(' ', SPACE)})`).join('|') || '(?!)';
    const keyword = `(?:${choices})(?!-|:?${WORD})`;
    this.#commands = enabled.map(({ command }) => command);
    this.#anywhere = new RegExp(`(?<![-/]|${WORD})${keyword}`, 'giu');
    this.#atStart = new RegExp(`^${BLANK}*${keyword}`, 'iu');
    this.#parts = enabled.map(({ phrase }) => (phrase.match(/[\p{L}\p{N}]+/gu) ?? []).map((p) => new RegExp(p, 'iu')));
  }

  /** False only if no reading of this Markdown, which has no tags, links or entities, can show a keyword. */
  mayOccurIn(markdown: string): boolean {
    const unstyled = markdown.replace(/[*_]/g, '');
    return this.#parts.some((parts) => parts.every((part) => part.test(unstyled)));
  }

  beginning(line: string): C | undefined {
    const match = this.#atStart.exec(line);
    return match ? this.#commandOf(match) : undefined;
  }

  after(line: string): string {
    return line.replace(this.#atStart, '');
  }

  all(line: string): C[] {
    return [...line.matchAll(this.#anywhere)].flatMap((match) => this.#commandOf(match) ?? []);
  }

  strip(line: string): string {
    return line.replace(this.#anywhere, '');
  }

  #commandOf(match: RegExpMatchArray): C | undefined {
    return this.#commands.find((_, index) => match[index + 1] !== undefined);
  }
}
