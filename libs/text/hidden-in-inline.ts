import type { Token } from 'markdown-it';
import type { Cut } from './cut.ts';
import { hiddenEntities, isImageName } from './hidden-in-html.ts';
import { offsetOf, parseLinkDestination, parseLinkTitle } from './parse-markdown.ts';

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
export function readTarget(text: string, opener: number): { title: Cut[]; end: number } {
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
