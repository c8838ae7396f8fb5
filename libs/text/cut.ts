import type { Token } from 'markdown-it';
import type { Removal } from './clean-text.ts';

/** A stretch of text that GitHub does not show. */
export interface Cut {
  start: number;
  end: number;
  reason: Removal;
  /** Where the punctuation that does the hiding stands, when it is not at `start`. */
  opener?: number;
}

export function moveCut(cut: Cut, move: (offset: number) => number): Cut {
  const { start, end, reason, opener = start } = cut;
  return { start: move(start), end: move(end - 1) + 1, reason, opener: move(opener) };
}

export function applyCuts(source: string, cuts: readonly Cut[]): string {
  let text = '';
  let position = 0;
  for (const { start, end } of cuts.toSorted((a, b) => a.start - b.start)) {
    if (start > position) text += source.slice(position, start);
    position = Math.max(position, end);
  }
  return text + source.slice(position);
}

/** Keeps the text of each cut and turns its opening punctuation into an entity, so that it hides nothing. */
export function defuseCuts(source: string, cuts: readonly Cut[]): string {
  const openers = new Set(cuts.map((cut) => cut.opener ?? cut.start));
  if (openers.size === 0) return source;
  return source.replace(/[<[\]&!`~|]/g, (mark, index: number) => {
    return openers.has(index) ? `&#${mark.charCodeAt(0)};` : mark;
  });
}

/** The parser gives a block's lines and its content less quote marks and indentation. Cuts need source offsets. */
export class SourceMap {
  readonly #source: string;
  readonly #lineStarts: number[];
  #cursor = 0;

  constructor(source: string) {
    this.#source = source;
    this.#lineStarts = [0, ...Array.from(source.matchAll(/\n/g), ({ index }) => index + 1)];
  }

  lineStart(line: number): number {
    return this.#lineStarts[line] ?? this.#source.length + 1;
  }

  lines(first: number, next: number): string {
    return this.#source.slice(this.lineStart(first), this.lineStart(next) - 1);
  }

  /** Maps offsets in a token's content to the source. Call it in document order: table cells have no line. */
  locate({ content, map }: Token): (offset: number) => number {
    if (map) this.#cursor = this.lineStart(map[0]);
    const offsets: number[] = [];
    for (let index = 0; index < content.length; index++) {
      const character = content.charAt(index);
      // A tab in the indentation comes out as spaces that the source does not have.
      if (character === ' ' && this.#source[this.#cursor] !== ' ') {
        offsets.push(this.#cursor);
        continue;
      }
      const found = this.#source.indexOf(character, this.#cursor);
      offsets.push(found < 0 ? this.#cursor : found);
      if (found >= 0) this.#cursor = found + 1;
    }
    return (offset) => offsets[offset] ?? this.#source.length;
  }
}
