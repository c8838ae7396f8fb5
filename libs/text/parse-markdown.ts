import MarkdownIt, { type StateBlock, type Token } from 'markdown-it';

/** Work is counted, not timed, so that a comment reads the same on every machine. */
const BASE_STEPS = 20_000;
const STEPS_PER_CHARACTER = 2;
const MAX_DEPTH = 40;

class TooComplex extends Error {}

let stepsLeft = 0;

function spend(steps: number): false {
  stepsLeft -= steps;
  if (stepsLeft < 0) throw new TooComplex();
  return false;
}

// Past its own nesting limit the parser drops text silently, so ours comes first.
const parser = new MarkdownIt({ html: true, maxNesting: MAX_DEPTH + 3 }).disable(['text_join', 'strip_references']);
parser.validateLink = (): boolean => true;
parser.normalizeLink = (url): string => url;
const paragraph = parser.block.ruler.getRules('').at(-1);

function guardBlock(state: StateBlock, line: number, endLine: number, silent: boolean): boolean {
  spend(1);
  if (silent || state.level < MAX_DEPTH) return false;
  // A row of `>` is a common divider in logs. It can be read as text unless something may hide behind it.
  if (!paragraph || /[<[]/.test(state.src.slice(state.bMarks[line], state.eMarks[line]))) throw new TooComplex();
  return paragraph(state, line, endLine, false);
}

parser.block.ruler.before('table', 'guard', guardBlock, { alt: ['paragraph', 'reference', 'blockquote', 'list'] });
parser.inline.ruler.before('text', 'guard', () => spend(1));

parser.block.State = class extends parser.block.State {
  override push(type: string, tag: string, nesting: Token['nesting']): Token {
    spend(1);
    return super.push(type, tag, nesting);
  }
};

parser.inline.State = class extends parser.inline.State {
  override push(type: string, tag: string, nesting: Token['nesting']): Token {
    const token = super.push(type, tag, nesting);
    token.map = [this.pos, this.pos];
    return token;
  }
};

export const { parseLinkDestination, parseLinkTitle } = parser.helpers;
export const { unescapeAll } = parser.utils;

/** Where a token stands in the `content` of the inline token that holds it. */
export function offsetOf(child: Token): number {
  return child.map?.[0] ?? 0;
}

export function parseMarkdown(source: string): Token[] | 'too-complex' {
  stepsLeft = BASE_STEPS + STEPS_PER_CHARACTER * source.length;
  try {
    return parser.parse(source, {});
  } catch (error) {
    if (error instanceof TooComplex) return 'too-complex';
    throw error;
  }
}
