import MarkdownIt, { type Token } from 'markdown-it';
import { isMap, isScalar, LineCounter, parseDocument } from 'yaml';

export interface Heading {
  text: string;
  line: number;
  hasBody: boolean;
  /** The indexes of the lines under it. */
  body: [start: number, end: number];
}

/** A spec file as the gate sees it. Lines count from 1. */
export interface Artifact {
  frontMatter: FrontMatter;
  headings: Heading[];
  untickedBoxes: { line: number; text: string }[];
  fences: { line: number; language: string; content: string; isClosed: boolean }[];
  /** Where a comment begins that never ends. */
  openCommentLine?: number;
  /** The lines without front matter and comments, which are blank. */
  shown: string[];
  /** The same, without code fences either. */
  prose: string[];
}

const parser = new MarkdownIt({ html: true });
const COMMENT = /<!--[\s\S]*?(?:-->|$)/g;
const OPEN_COMMENT = /^\s*<!--(?![\s\S]*-->)/;
const UNTICKED = /^[\s>]*(?:(?:[-*+]|\d+[.)])\s+)+\[\s?\](?![([])|\|\s*(?:- )?\[ \]|- \[ \]/;

export function parseArtifact(written: string): Artifact {
  const text = written.replace(/\r\n?/g, '\n').replace(/[\u00a0\u202f]/g, ' ');
  const frontMatter = readFrontMatter(text);
  const lines = text.split('\n').fill('', 0, frontMatter.lineCount);
  const tokens = parser.parse(lines.join('\n'), {});

  const shown = [...lines];
  for (const token of tokens.filter(holdsComment)) {
    const [start, end] = linesOf(token);
    const blanked = lines
      .slice(start, end)
      .join('\n')
      .replace(COMMENT, (comment) => comment.replace(/[^\n]/g, ''));
    for (const [offset, line] of blanked.split('\n').entries()) shown[start + offset] = line;
  }

  const openComment = tokens.find(({ type, content }) => type === 'html_block' && OPEN_COMMENT.test(content));
  const fenceTokens = tokens.filter(({ type }) => type === 'fence');
  const prose = [...shown];
  for (const token of fenceTokens) prose.fill('', ...linesOf(token));
  return {
    frontMatter,
    openCommentLine: openComment && linesOf(openComment)[0] + 1,
    shown,
    prose,
    headings: headingsIn(tokens, shown),
    untickedBoxes: prose.flatMap((line, index) =>
      UNTICKED.test(line.replace(/`[^`]*`/g, 'code')) ? { line: index + 1, text: line.trim() } : [],
    ),
    fences: fenceTokens.map((token) => {
      const [start, end] = linesOf(token);
      const isClosed = token.level > 0 || (end > start + 1 && Boolean(lines[end - 1]?.trim().startsWith(token.markup)));
      return { line: start + 1, language: token.info.trim().toLowerCase(), content: token.content, isClosed };
    }),
  };
}

function linesOf({ map }: Token): [start: number, end: number] {
  return [map?.[0] ?? 0, map?.[1] ?? 0];
}

function holdsComment(token: Token): boolean {
  const pieces = token.map ? [token, ...(token.children ?? [])] : [];
  return pieces.some(({ type, content }) => type.startsWith('html_') && content.includes('<!--'));
}

/** A heading inside a quote or a list is not one of the document's own. */
function headingsIn(tokens: Token[], shown: string[]): Heading[] {
  const found = tokens.flatMap((token, index) =>
    token.type === 'heading_open' && token.level === 0 ? { token, text: tokens[index + 1]?.content ?? '' } : [],
  );
  return found.map(({ token, text }, index) => {
    const [start, end] = linesOf(token);
    const next = found.find((other, otherIndex) => otherIndex > index && other.token.tag <= token.tag);
    const body: Heading['body'] = [end, next ? linesOf(next.token)[0] : shown.length];
    return {
      text: text.replace(COMMENT, '').trim(),
      line: start + 1,
      body,
      hasBody: shown.slice(...body).some((line) => line.trim()),
    };
  });
}

export interface FrontMatter {
  fields: Map<string, { value: string; line: number }>;
  problem?: { line: number; message: string };
  /** How many lines it takes, with its rules. 0 when there is none. */
  lineCount: number;
}

const BLOCK = /^(\s*---[^\S\n]*\n(?:.*\n)*?)(?:---|\.\.\.)[^\S\n]*(?:\n|$)/;

/** `text` has LF line ends and no byte order mark. */
export function readFrontMatter(text: string): FrontMatter {
  const fields: FrontMatter['fields'] = new Map();
  const source = BLOCK.exec(text)?.[1];
  if (source === undefined) return { fields, lineCount: 0 };
  const lineCount = source.split('\n').length;
  const lineCounter = new LineCounter();
  const withoutRule = source.replace(/[^\S\n]*---/, '');
  const document = parseDocument(withoutRule, { schema: 'failsafe', prettyErrors: false, lineCounter });
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;
  const [error] = document.errors;
  if (error) {
    const message = `the front matter is not valid YAML: ${error.message}`;
    return { fields, lineCount, problem: { line: lineAt(error.pos[0]), message } };
  }
  for (const { key, value } of isMap(document.contents) ? document.contents.items : []) {
    const written = isScalar(value) ? String(value.value).trim() : String(value ?? '');
    if (isScalar(key)) fields.set(String(key.value), { value: written, line: lineAt(key.range?.[0]) });
  }
  return { fields, lineCount };
}
