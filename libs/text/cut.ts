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
