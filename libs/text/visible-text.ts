import { type CleanedText, cleanText } from './clean-text.ts';
import { applyCuts, type Cut, defuseCuts } from './cut.ts';
import { scanMarkdown } from './scan-markdown.ts';

// Every hiding place needs one of these: a tag, a table, an entity, a link, a fence with two words after it.
const MAY_HIDE = /[<|]|&#|&\w+;|\][(:[]|(?:```(?!`)|~~~(?!~))[^\S\n]*[^\s`~]*(?:[`~]|(?<=[^\s`~])[^\S\n]+\S)/;

export function mayHideText(source: string): boolean {
  return MAY_HIDE.test(source);
}

/** Control and invisible characters stay until after the parse: GitHub saw them, and they can undo a code fence. */
export function toSource(markdown: string): string {
  return markdown.replace(/\r\n?/g, '\n');
}

export function withoutHidden(source: string, cuts: readonly Cut[]): CleanedText {
  const { text, removed } = cleanText(applyCuts(source, cuts));
  return {
    // What looks hidden only now that its neighbours are gone was shown on GitHub, so it is kept, and kept visible.
    text: text !== source && mayHideText(text) ? defuseCuts(text, scanMarkdown(text).cuts) : text,
    removed: [...new Set([...removed, ...cuts.map((cut) => cut.reason)])],
  };
}

/** The Markdown as it was written, less what GitHub does not show. */
export function visibleText(markdown: string): CleanedText {
  const source = toSource(markdown);
  return withoutHidden(source, mayHideText(source) ? scanMarkdown(source).cuts : []);
}
