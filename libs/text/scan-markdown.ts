import type { Token } from 'markdown-it';
import { type Cut, moveCut, SourceMap } from './cut.ts';
import { hiddenInHtml, splitHtml } from './hidden-in-html.ts';
import { footnotesCited, hiddenInBlocks, hiddenInInline, uncitedFootnotes } from './hidden-in-markdown.ts';
import { hiddenWithoutParsing } from './hidden-without-parsing.ts';
import { OwnProse } from './own-prose.ts';
import { offsetOf, parseMarkdown } from './parse-markdown.ts';

export interface Scan {
  cuts: Cut[];
  prose: string[];
}

/** One parse gives both what is hidden and what the author says, so the two cannot disagree. */
export function scanMarkdown(source: string): Scan {
  const tokens = parseMarkdown(source);
  if (tokens === 'too-complex') return { cuts: hiddenWithoutParsing(source), prose: [] };
  // The parser reads NUL as U+FFFD.
  return new Scanner(source.replaceAll('\0', '\ufffd')).scan(tokens);
}

type Locate = (offset: number) => number;

class Scanner {
  readonly #map: SourceMap;
  readonly #cited: Set<string>;
  readonly #prose = new OwnProse();
  readonly #cuts: Cut[] = [];
  /** A comment left open in raw HTML hides all that follows, until other raw HTML closes it. */
  #openComment: Cut | undefined;

  constructor(source: string) {
    this.#map = new SourceMap(source);
    this.#cited = footnotesCited(source);
  }

  scan(tokens: Token[]): Scan {
    for (const [index, token] of tokens.entries()) {
      this.#prose.block(token);
      // A table's cells are located from the start of their row.
      if (token.type === 'tr_open') this.#map.locate(token);
      if (token.type === 'inline') this.#inline(token, tokens[index - 1]);
      if (token.type !== 'html_block') continue;
      this.#prose.startParagraph(token.level > 0 ? 'aside' : 'prose');
      this.#html(token.content, this.#map.locate(token));
    }
    return { cuts: [...this.#cuts, ...hiddenInBlocks(tokens, this.#map, this.#cited)], prose: this.#prose.lines() };
  }

  #inline(token: Token, parent: Token | undefined): void {
    const locate = this.#map.locate(token);
    const footnotes = uncitedFootnotes(token.content, this.#cited);
    for (const cut of [...hiddenInInline(token), ...footnotes]) this.#cuts.push(moveCut(cut, locate));
    this.#prose.startParagraph(this.#kindOf(token, parent));
    let line = 0;
    const shownLines = footnotes[0] ? token.content.slice(0, footnotes[0].start).split('\n').length - 1 : Infinity;
    for (const child of token.children ?? []) {
      if (child.type === 'html_inline') this.#html(child.content, (offset) => locate(offsetOf(child) + offset));
      else if (child.nesting !== 0 || (!this.#openComment && line < shownLines)) this.#prose.inline(child);
      if (child.tag === 'br') line++;
    }
  }

  #kindOf({ map, level }: Token, parent: Token | undefined): 'prose' | 'aside' | 'aside-then-prose' {
    if (!map || parent?.markup.startsWith('#')) return 'aside';
    if (level === 1) return 'prose';
    // Lines typed at the margin right under a list item join that item, but their author began a line.
    const isAtMargin = parent?.type === 'paragraph_open' && !/\n[ \t]/.test(this.#map.lines(...map));
    return isAtMargin ? 'aside-then-prose' : 'aside';
  }

  #html(content: string, locate: Locate): void {
    let from = 0;
    if (this.#openComment) {
      const closer = /--!?>/.exec(content);
      if (!closer) return;
      from = closer.index + closer[0].length;
      this.#openComment.end = locate(from - 1) + 1;
      this.#openComment = undefined;
    }
    const html = content.slice(from);
    for (const piece of splitHtml(html)) {
      this.#prose.html(html, piece);
      for (const cut of hiddenInHtml(html, piece)) this.#cuts.push(moveCut(cut, (offset) => locate(from + offset)));
      if (piece.kind !== 'unclosed-comment') continue;
      this.#openComment = { start: locate(from + piece.start), end: Infinity, reason: 'html-comment' };
      this.#cuts.push(this.#openComment);
    }
  }
}
