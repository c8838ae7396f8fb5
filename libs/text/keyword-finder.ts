const WORD = String.raw`[\p{L}\p{N}\p{M}_]`;
// Editors slip zero-width marks in beside spaces.
const BLANK = String.raw`[\s\u200b\u200e\u200f\u2060]`;
const SPACE = String.raw`[\u200b\u200e\u200f\u2060]*\s${BLANK}*`;

const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

export class KeywordFinder<C extends string> {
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
