import type { Token } from 'markdown-it';
import type { HtmlPiece } from './hidden-in-html.ts';
import { unescapeAll } from './parse-markdown.ts';

/** Stands where hidden text was, so that the words around it do not join into a command. */
export const GAP = '\ufdd0';
/** Stands for something shown that is not the author's prose: a quote, code, an image, a bullet. */
const OTHER = '\ufffc';

const NOT_OWN_WORDS = /^(?:blockquote|q|pre|code|kbd|samp|tt|s|del|strike|script|style|textarea)$/;
const NOT_A_LINE = /^(?:a|details|table|li|h[1-6])$/;
const LINE_BREAK = /^(?:br|p|div|hr|blockquote|pre|details|summary|table|td|th|li|h[1-6])$/;
const STYLE = /^(?:b|strong|i|em|span|ins|ul|ol)$/;
// GitHub strikes through between single tildes too; the parser only between double ones.
const SINGLE_TILDES = /(?<!~)~(?![\s~])(?:[^~\n]|\n(?!\n))*(?<=\S)~(?!~)/g;

/** Collects the lines that a comment's author says in their own voice, as they are shown. */
export class OwnProse {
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
