import { cleanText } from './clean-text.ts';
import type { Cut } from './cut.ts';
import { unescapeAll } from './parse-markdown.ts';

export type HtmlPiece = { start: number; end: number } & (
  | { kind: 'text' | 'comment' | 'unclosed-comment' | 'declaration' }
  | { kind: 'open' | 'close'; name: string }
);

// As a browser reads it: `<?` and `<!` end at the first `>`, and whatever is left open runs to the end.
const MARKUP =
  /<!--(?:-?>|[\s\S]*?--!?>)|(<!--[\s\S]*)|<\/?([a-z][^\s/>]*)(?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*>?|<[!?/][^>]*>?/gi;
const ATTRIBUTE = /[\s/]*([^\s/>=]+|=)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?|[\s/]+/g;
const ENTITY = /&#x([0-9a-f]+);?|&#(\d+);?|&[a-z]\w{1,31};/gi;

/** GitHub prints these tags as text. */
const PRINTED_TAG = /^(?:title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext)$/;
const TYPE_PARAMETER = /^<[A-Z]\w{0,15} (?:extends|super) \w{1,30}>$/;
const LAYOUT_ATTRIBUTE =
  /^(?:(?:width|height|colspan|rowspan|start|border)=[\d.]*(?:%|px)?|v?align=[a-z]{3,7}|(?:open|controls)=)$/i;
const URL_ATTRIBUTE = /^(?:a href|(?:img|video|source) src(?:set)?)$/;

/** Alt text is not shown beside its image. One word, or the name GitHub gives an upload, is too little to instruct. */
export function isImageName(alt: string): boolean {
  return alt.length <= 60 && /^(?:[\p{L}\p{N}._-]{0,30}|screen ?shot(?:[\d\s._:-]|at|from|[ap]m|png)*)$/iu.test(alt);
}

export function splitHtml(html: string): HtmlPiece[] {
  const pieces: HtmlPiece[] = [];
  let end = 0;
  for (const { 0: markup, 1: unclosed, 2: name, index: start } of html.matchAll(MARKUP)) {
    if (start > end) pieces.push({ kind: 'text', start: end, end: start });
    end = start + markup.length;
    if (name) pieces.push({ kind: markup[1] === '/' ? 'close' : 'open', name: name.toLowerCase(), start, end });
    else if (unclosed) pieces.push({ kind: 'unclosed-comment', start, end });
    else pieces.push({ kind: markup.startsWith('<!--') ? 'comment' : 'declaration', start, end });
  }
  if (end < html.length) pieces.push({ kind: 'text', start: end, end: html.length });
  return pieces;
}

export function hiddenInHtml(html: string, piece: HtmlPiece): Cut[] {
  const { start, end } = piece;
  switch (piece.kind) {
    case 'text':
      return hiddenEntities(html, start, end);
    case 'open':
    case 'close':
      return hiddenAttributes(html.slice(start, end), piece.name, start);
    case 'declaration':
      return [{ start, end, reason: 'hidden-markup' }];
    default:
      return [{ start, end, reason: 'html-comment' }];
  }
}

/** The tag's name always stays: `Vec<String>` is what its author meant to say. */
function hiddenAttributes(tag: string, name: string, opener: number): Cut[] {
  const nameEnd = name.length + (tag[1] === '/' ? 2 : 1);
  if (tag[nameEnd] === '>' || PRINTED_TAG.test(name) || TYPE_PARAMETER.test(tag)) return [];
  const cuts: Cut[] = [];
  for (const match of tag.slice(nameEnd).matchAll(ATTRIBUTE)) {
    const attribute = match[1]?.toLowerCase();
    if (!attribute || isShown(name, attribute, match[2] ?? match[3] ?? match[4] ?? '')) continue;
    const start = opener + nameEnd + match.index;
    cuts.push({ start, end: start + match[0].length, reason: 'hidden-markup', opener });
  }
  return cuts;
}

function isShown(tag: string, attribute: string, value: string): boolean {
  if (URL_ATTRIBUTE.test(`${tag} ${attribute}`)) return /^(?:https?:|\S*$)/i.test(value.trim());
  if (tag === 'img' && attribute === 'alt') return isImageName(value);
  return LAYOUT_ATTRIBUTE.test(`${attribute}=${value}`);
}

export function hiddenEntities(text: string, from: number, to: number): Cut[] {
  const cuts: Cut[] = [];
  for (const { 0: entity, 1: hex, 2: decimal, index } of text.slice(from, to).matchAll(ENTITY)) {
    const code = hex ? Number.parseInt(hex, 16) : Number(decimal);
    const character = code <= 0x10ffff ? String.fromCodePoint(code) : unescapeAll(entity);
    const [reason] = cleanText(character).removed;
    if (!reason) continue;
    const start = from + index;
    const end = start + entity.length;
    // A joiner is judged with its neighbours, as it would be had it been typed.
    const inContext = text.slice(Math.max(0, start - 4), start) + character + text.slice(end, end + 2);
    if (cleanText(inContext).removed.length > 0) cuts.push({ start, end, reason });
  }
  return cuts;
}
