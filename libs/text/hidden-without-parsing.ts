import { type Cut, moveCut } from './cut.ts';
import { hiddenEntities, hiddenInHtml, isImageName, splitHtml } from './hidden-in-html.ts';

const TAG = /<[a-z/!?](?:="[^"<]*"|[^<>"]|(?<!=)")*>/gi;
const LINK_DEFINITION = /(\[[^[\]]+\]):.*(?:\n[ \t>]*["'(].*)?/g;
const LINK_TITLE = /(\]\([^\s()]*)(\s+(?:"[^"]*"|'[^']*'|\([^()]*\)))\s*\)/g;
const IMAGE_ALT = /!\[([^[\]]+)\][([]/g;

/** For Markdown too complex to parse. It takes linear time and cannot tell code from prose, so samples are cut too. */
export function hiddenWithoutParsing(source: string): Cut[] {
  const cuts = [...comments(source), ...unusedDefinitions(source), ...hiddenEntities(source, 0, source.length)];
  for (const { 0: tag, index } of source.matchAll(TAG)) {
    if (tag.startsWith('<!--') || /^<[^\s>]*[:@][^\s>]*>$/.test(tag)) continue;
    for (const cut of splitHtml(tag).flatMap((piece) => hiddenInHtml(tag, piece))) {
      cuts.push(moveCut(cut, (offset) => index + offset));
    }
  }
  for (const { 1: url = '', 2: title = '', index } of source.matchAll(LINK_TITLE)) {
    cuts.push({ start: index + url.length, end: index + url.length + title.length, reason: 'hidden-markup' });
  }
  for (const { 1: alt = '', index } of source.matchAll(IMAGE_ALT)) {
    if (!isImageName(alt)) cuts.push({ start: index + 2, end: index + 2 + alt.length, reason: 'hidden-markup' });
  }
  return cuts;
}

function comments(source: string): Cut[] {
  const cuts: Cut[] = [];
  const lastCloser = source.lastIndexOf('-->');
  for (const { index: start } of source.matchAll(/<!--/g)) {
    if (start < (cuts.at(-1)?.end ?? 0)) continue;
    if (start + 2 <= lastCloser)
      cuts.push({ start, end: source.indexOf('-->', start + 2) + 3, reason: 'html-comment' });
    else if (beginsBlock(source, start)) cuts.push({ start, end: source.length, reason: 'html-comment' });
  }
  return cuts;
}

function unusedDefinitions(source: string): Cut[] {
  const used = new Set(source.toLowerCase().match(/\[[^[\]]+\](?!:)/g));
  return [...source.matchAll(LINK_DEFINITION)]
    .filter(({ 1: label = '', index }) => !used.has(label.toLowerCase()) && beginsBlock(source, index))
    .map(({ 0: definition, index }) => ({ start: index, end: index + definition.length, reason: 'hidden-markup' }));
}

function beginsBlock(source: string, offset: number): boolean {
  let before = offset - 1;
  while (/[ \t>*+\d.)-]/.test(source.charAt(before))) before--;
  return before < 0 || source[before] === '\n';
}
