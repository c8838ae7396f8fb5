import type { Token } from 'markdown-it';
import { type Cut, moveCut, type SourceMap } from './cut.ts';
import { hiddenEntities, isImageName } from './hidden-in-html.ts';
import { offsetOf, parseLinkDestination, parseLinkTitle } from './parse-markdown.ts';

/** Link definitions that nothing uses, words after a fence's language, and cells beyond a table's last column. */
export function hiddenInBlocks(tokens: readonly Token[], map: SourceMap, cited: ReadonlySet<string>): Cut[] {
  const wanted = new Set(tokens.flatMap((token) => token.children ?? []).map((child) => child.meta?.label));
  let columns = 0;
  return tokens.flatMap((token, index) => {
    if (token.type === 'table_open') columns = 0;
    if (token.type === 'th_open') columns++;
    if (!token.map) return [];
    const [first, next] = token.map;
    let cuts: Cut[] = [];
    if (token.type === 'reference_definition') {
      if (cited.has(`[${token.meta?.label}]`.toLowerCase())) return [];
      // Only the first definition of a label counts.
      cuts = hiddenInDefinition(map.lines(first, next), wanted.delete(token.meta?.label) ? 'used' : 'unused');
    } else if (token.type === 'fence') {
      cuts = afterLanguage(map.lines(first, first + 1));
    } else if (token.type === 'tr_open' && tokens[index + 1]?.type === 'td_open') {
      cuts = extraCells(map.lines(first, next), columns);
    }
    return cuts.map((cut) => moveCut(cut, (offset) => map.lineStart(first) + offset));
  });
}

function hiddenInDefinition(lines: string, use: 'used' | 'unused'): Cut[] {
  const start = lines.indexOf('[');
  if (use === 'unused') return [{ start, end: lines.length, reason: 'hidden-markup' }];
  return readTarget(lines, lines.search(/(?<!\\)\]:/)).title;
}

function afterLanguage(line: string): Cut[] {
  const [shown = ''] = /^[^`~]*(?:`+|~+)\s*\S*/.exec(line) ?? [];
  if (line.slice(shown.length).trim() === '') return [];
  return [{ start: shown.length, end: line.length, reason: 'hidden-markup', opener: line.search(/[`~]/) }];
}

function extraCells(row: string, columns: number): Cut[] {
  const pipes = [...row.matchAll(/(?<!\\)\|/g)];
  const opener = pipes[/^[\s>]*\|/.test(row) ? columns : columns - 1]?.index;
  if (opener === undefined || !/[^\s|]/.test(row.slice(opener))) return [];
  return [{ start: opener + 1, end: row.length, reason: 'hidden-markup', opener }];
}

export function footnotesCited(source: string): Set<string> {
  const withoutDefinitions = source.replace(/^[ >]*\[\^[^\s[\]]+\]:/gm, '');
  return new Set(withoutDefinitions.toLowerCase().match(/\[\^[^\s[\]]+\]/g));
}

/** The parser knows no footnotes and takes them for prose. GitHub shows one only if it is cited. */
export function uncitedFootnotes(paragraph: string, cited: ReadonlySet<string>): Cut[] {
  const notes = [...paragraph.matchAll(/^ {0,3}(\[\^[^\s[\]]+\]):/gm)];
  return notes.flatMap(({ 0: head, 1: label = '', index }, order) => {
    if (cited.has(label.toLowerCase())) return [];
    const end = notes[order + 1]?.index ?? paragraph.length;
    return [{ start: index + head.indexOf('['), end, reason: 'hidden-markup' }];
  });
}

/** Entities, alt text, link titles and links with nothing to click on. Offsets are into `inline.content`. */
export function hiddenInInline({ content, children }: Token): Cut[] {
  let link: Token | undefined;
  return (children ?? []).flatMap((child) => {
    const start = offsetOf(child);
    if (child.info === 'entity') return hiddenEntities(content, start, start + child.markup.length);
    if (child.type === 'image') return hiddenInImage(content, child);
    if (child.type === 'link_open') link = child;
    if (child.type !== 'link_close' || !link || link.markup === 'autolink' || link.meta?.label) return [];
    const { title, end } = readTarget(content, start);
    const isEmpty = offsetOf(link) === start;
    return isEmpty ? [{ start: start - 1, end, reason: 'hidden-markup' }] : title;
  });
}

function hiddenInImage(content: string, image: Token): Cut[] {
  const opener = offsetOf(image);
  const altEnd = opener + 2 + image.content.length;
  const isReference = Boolean(image.meta?.label);
  const cuts = isReference ? [] : readTarget(content, altEnd).title;
  const altIsTheLabel = isReference && !/^\]\[[^\]]/.test(content.slice(altEnd, altEnd + 3));
  if (altIsTheLabel || isImageName(image.content)) return cuts;
  return [{ start: opener + 2, end: altEnd, reason: 'hidden-markup', opener }, ...cuts];
}

/** Reads the `](url "title")` or `]: url "title"` whose bracket is at `opener`. */
function readTarget(text: string, opener: number): { title: Cut[]; end: number } {
  const urlStart = skipSpace(text, opener + 2);
  const url = parseLinkDestination(text, urlStart, text.length);
  const urlEnd = url.ok ? url.pos : urlStart;
  const title = parseLinkTitle(text, skipSpace(text, urlEnd), text.length);
  return {
    title: title.ok ? [{ start: urlEnd, end: title.pos, reason: 'hidden-markup', opener }] : [],
    end: skipSpace(text, title.ok ? title.pos : urlEnd) + 1,
  };
}

function skipSpace(text: string, from: number): number {
  let position = from;
  while (/[ \t\n]/.test(text.charAt(position))) position++;
  return position;
}
