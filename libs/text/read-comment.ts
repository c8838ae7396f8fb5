import { type CleanedText, cleanText } from './clean-text.ts';
import { KeywordFinder } from './keyword-finder.ts';
import { GAP } from './own-prose.ts';
import { scanMarkdown } from './scan-markdown.ts';
import { mayHideText, toSource, withoutHidden } from './visible-text.ts';

export interface CommentReading<C extends string> extends CleanedText {
  /** Keywords on lines of the author's own prose that begin with one. More than one is ambiguous. */
  commands: C[];
  /** Keywords that the author wrote, but not as commands. */
  mentioned: C[];
  /** Whether the comment says anything besides its commands and punctuation. */
  hasOtherText: boolean;
}

const SAYS_SOMETHING = /[^\s\p{P}`~|<>^=+]/u;
const LONE_CODE_SPAN = /^\n* {0,3}(`+)([^`\n]+)\1[\s.!]*$/;

export function readComment<C extends string>(
  markdown: string,
  keywords: Readonly<Record<C, string>>,
): CommentReading<C> {
  const finder = finderFor(keywords);
  const source = toSource(markdown);
  const needsParse = mayHideText(source) || finder.mayOccurIn(cleanText(source).text);
  const { cuts, prose } = needsParse ? scanMarkdown(source) : { cuts: [], prose: [] };
  const visible = withoutHidden(source, cuts);

  const commands = new Set<C>();
  const written = new Set<C>(copiedAsCode(visible.text, finder));
  let saysMore = false;
  for (const line of prose.filter(Boolean)) {
    const shown = cleanText(line.replaceAll(GAP, '')).text;
    const first = finder.beginning(shown);
    // It must begin the line both as written and as shown: a removal never makes a command.
    const isCommand = first !== undefined && first === finder.beginning(line);
    for (const command of finder.all(shown)) (isCommand ? commands : written).add(command);
    saysMore ||= SAYS_SOMETHING.test(isCommand ? finder.strip(shown) : shown);
  }
  return {
    ...visible,
    commands: [...commands],
    mentioned: [...written].filter((command) => !commands.has(command)),
    hasOtherText: commands.size > 0 ? saysMore : SAYS_SOMETHING.test(visible.text),
  };
}

function copiedAsCode<C extends string>(text: string, finder: KeywordFinder<C>): C[] {
  const code = LONE_CODE_SPAN.exec(text)?.[2];
  return code !== undefined && finder.strip(code).trim() === '' ? finder.all(code) : [];
}

// Compiling the patterns costs more than reading a comment, and the keywords rarely change.
let latest: { key: string; finder: KeywordFinder<string> } | undefined;

function finderFor<C extends string>(keywords: Readonly<Record<C, string>>): KeywordFinder<C> {
  const key = JSON.stringify(keywords);
  if (latest?.key !== key) latest = { key, finder: new KeywordFinder<string>(keywords) };
  return latest.finder as KeywordFinder<C>;
}
