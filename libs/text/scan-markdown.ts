import type { Token } from 'markdown-it';
import { type Cut, moveCut, SourceMap } from './cut.ts';
import { type HtmlPiece, hiddenInHtml, splitHtml } from './hidden-in-html.ts';
import { footnotesCited, hiddenInBlocks, hiddenInInline, uncitedFootnotes } from './hidden-in-markdown.ts';
import { hiddenWithoutParsing } from './hidden-without-parsing.ts';
import { offsetOf, parseMarkdown, unescapeAll } from './parse-markdown.ts';

export interface Scan {
  cuts: Cut[];
  prose: string[];
  /** The contents of the code spans in the prose, for `withCodeSpans`. */
  spans: string[];
}

/** One parse gives both what is hidden and what the author says, so the two cannot disagree. */
export function scanMarkdown(source: string): Scan {
  const tokens = parseMarkdown(source);
  if (tokens === 'too-complex') return { cuts: hiddenWithoutParsing(source), prose: [], spans: [] };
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
    const cuts = [...this.#cuts, ...hiddenInBlocks(tokens, this.#map, this.#cited)];
    return { cuts, prose: this.#prose.lines(), spans: this.#prose.spans };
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

/** Stands where hidden text was, so that the words around it do not join into a command. */
export const GAP = '\ufdd0';
/** Stands for something shown that is not the author's prose: a quote, code, an image, a bullet. */
const OTHER = '\ufffc';
/** A private-use character after `OTHER` numbers a code span. */
const FIRST_SPAN = 0xf0000;
const MOST_SPANS = 1000;

/** A line of prose as words: its code spans are back, and all else that was not prose is gone. */
export function withCodeSpans(line: string, spans: readonly string[]): string {
  return line.replace(/\ufffc([\u{f0000}-\u{ffffd}])?/gu, (_, mark?: string) =>
    mark ? (spans[(mark.codePointAt(0) ?? 0) - FIRST_SPAN] ?? '') : '',
  );
}

const NOT_OWN_WORDS = /^(?:blockquote|q|pre|code|kbd|samp|tt|s|del|strike|script|style|textarea)$/;
const NOT_A_LINE = /^(?:a|details|table|li|h[1-6])$/;
const LINE_BREAK = /^(?:br|p|div|hr|blockquote|pre|details|summary|table|td|th|li|h[1-6])$/;
const STYLE = /^(?:b|strong|i|em|span|ins|ul|ol)$/;
// GitHub strikes through between single tildes too; the parser only between double ones.
const SINGLE_TILDES = /(?<!~)~(?![\s~])(?:[^~\n]|\n(?!\n))*(?<=\S)~(?!~)/g;

/** Collects the lines that a comment's author says in their own voice, as they are shown. */
class OwnProse {
  readonly spans: string[] = [];
  #text = '';
  #quoteDepth = 0;
  readonly #open = new Map<string, number>();
  #isMuted = false;
  #isAside = false;
  #inAside = false;

  lines(): string[] {
    return this.#text.replace(SINGLE_TILDES, OTHER).split('\n');
  }

  block(token: Token): void {
    if (token.tag === 'blockquote') this.#quoteDepth += token.nesting;
    if (token.type === 'fence' || token.type === 'code_block') this.#text += `\n${OTHER}`;
    if (token.nesting === 0) this.#text += '\n\n';
  }

  /** In an aside (a list, a heading, a table) no line begins with the author's words. */
  startParagraph(kind: 'prose' | 'aside' | 'aside-then-prose'): void {
    this.#inAside = kind === 'aside';
    if (kind === 'aside-then-prose') this.#text += OTHER;
  }

  inline(child: Token): void {
    if (child.type === 'text' || child.type === 'text_special') this.#say(child.content.replaceAll('\n', ' '));
    else if (child.tag === 'br') this.#text += '\n';
    else if (child.type === 'code_inline' && !this.#isMuted && this.spans.length < MOST_SPANS)
      this.#text += OTHER + String.fromCodePoint(FIRST_SPAN + this.spans.push(child.content) - 1);
    else if (child.nesting === 0) this.#text += OTHER;
    else this.#element(child.tag, child.nesting);
  }

  html(html: string, piece: HtmlPiece): void {
    if (piece.kind === 'open' || piece.kind === 'close') this.#element(piece.name, piece.kind === 'open' ? 1 : -1);
    else if (piece.kind === 'text') this.#say(html.slice(piece.start, piece.end).replace(/&#?\w+;/g, unescapeAll));
    else this.#text += GAP;
  }

  #say(words: string): void {
    if (this.#isMuted || this.#quoteDepth > 0) this.#text += words.trim() && OTHER;
    else if (this.#isAside || this.#inAside) this.#text += words.replace(/^(?=.*\S)/gm, OTHER);
    else this.#text += words;
  }

  #element(name: string, step: number): void {
    if (NOT_OWN_WORDS.test(name) || NOT_A_LINE.test(name)) {
      this.#open.set(name, Math.max(0, (this.#open.get(name) ?? 0) + step));
      const open = [...this.#open].filter(([, depth]) => depth > 0).map(([tag]) => tag);
      this.#isMuted = open.some((tag) => NOT_OWN_WORDS.test(tag));
      this.#isAside = open.length > 0;
    }
    if (LINE_BREAK.test(name)) this.#text += '\n';
    else if (!STYLE.test(name)) this.#text += OTHER;
  }
}
