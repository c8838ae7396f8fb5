import { countSlips, foldName } from '../config/near-miss.ts';
import { cleanText } from './clean-text.ts';
import { splitMail } from './mail-history.ts';
import { GAP, scanMarkdown } from './scan-markdown.ts';
import { toSource } from './visible-text.ts';

// How a comment speaks to us, beyond its commands. Only the author's own prose counts, as for those.

function proseOf(markdown: string): string[] {
  const { prose } = scanMarkdown(splitMail(toSource(markdown)).fresh);
  return prose.map((line) => cleanText(line.replaceAll(GAP, '')).text.replace(/\s+/g, ' ').trim()).filter(Boolean);
}

/** Not an e-mail address, a team, or a longer login. An App may be written with its suffix. */
function mentionOf(login: string): string {
  return String.raw`(?<![\w/@.-])@${login.replace(/[^\w-]/g, '\\$&')}(?:\[bot\])?(?![\w/-]|\.\w)`;
}

export function mentions(markdown: string, login: string): boolean {
  if (!markdown.includes('@')) return false;
  const mention = new RegExp(mentionOf(login), 'i');
  return proseOf(markdown).some((line) => mention.test(line));
}

/** What follows the mention with which a comment begins: the rest of that line, and the other lines. */
export function afterMention(markdown: string, login: string): { line: string; below: string } | undefined {
  const [, line, below = ''] =
    new RegExp(`^\\n*${mentionOf(login)}[,:]?(.*)([^]*)`, 'i').exec(toSource(markdown)) ?? [];
  return line === undefined ? undefined : { line: line.trim(), below };
}

/** Past this, a comment is a message and no attempt at a command. */
const LONGEST_ATTEMPT = 2000;
const TRAILING_OPTIONS = /( \S+=\S*)+$/;

/** The command that a comment with none was most likely meant to give. */
export function nearCommand<C extends string>(markdown: string, keywords: Readonly<Record<C, string>>): C | undefined {
  if (markdown.length > LONGEST_ATTEMPT) return undefined;
  const known = (Object.entries(keywords) as [C, string][])
    .map(([command, keyword]) => ({ command, folded: foldName(keyword), wanted: keyword.toLowerCase().split(/\s+/) }))
    .filter(({ folded }) => folded.length >= 5);
  const missesIn = (line: string): { command: C; slips: number }[] => {
    const slipsFrom = slipsOf(line);
    return known.flatMap(({ command, folded, wanted }) => {
      const slips = slipsFrom(folded, wanted);
      return slips === undefined ? [] : { command, slips };
    });
  };
  // Most comments have no such line, and need no parse.
  if (!markdown.split('\n').some((line) => missesIn(line.replace(/\s+/g, ' ').trim()).length > 0)) return undefined;
  // Something else than prose stands at the start of a line in a list or a quote.
  const lines = proseOf(markdown).filter((line) => !line.startsWith('\ufffc'));
  return lines.flatMap(missesIn).sort((a, b) => a.slips - b.slips)[0]?.command;
}

/** A line of its own may be two slips away. One that goes on must begin right, and not merely speak of the command. */
function slipsOf(line: string): (folded: string, wanted: string[]) => number | undefined {
  const words = line.toLowerCase().split(' ');
  const whole = line.length < 200 ? foldName(line.replace(TRAILING_OPTIONS, '')) : undefined;
  return (folded, wanted) => {
    const beginsRight = wanted.length > 1 && words[0] === wanted[0];
    if (whole !== undefined && Math.abs(whole.length - folded.length) <= 2) {
      const slips = countSlips(whole, folded);
      if (slips <= (beginsRight ? 2 : 1)) return slips;
    }
    if (!beginsRight) return undefined;
    const begun = foldName(words.slice(0, wanted.length).join(' '));
    const isSlip = String(wanted.at(-1)).length >= 4 && !begun.startsWith(folded) && countSlips(begun, folded) === 1;
    return isSlip ? 1 : undefined;
  };
}

const LEADING_OPTION = /^[\s,;:]*([\w.-]+)( ?= ?|: ?)([^\s,;]*)/;

/**
 * The `name=value` pairs on a command's line, and on the lines right below that hold nothing else. `rest` is what
 * follows those that come first.
 */
export function optionsAfter(
  markdown: string,
  keyword: string,
  names: readonly string[],
): { options: [name: string, value: string][]; rest: string } {
  const lines = proseOf(markdown);
  const phrase = keyword.toLowerCase().replace(/\s+/g, ' ');
  const at = lines.findIndex((line) => line.toLowerCase().startsWith(phrase));
  function take(text: string): { found: [string, string][]; rest: string } {
    const [whole, name = '', , value = ''] = LEADING_OPTION.exec(text) ?? [];
    if (!whole || !names.includes(name.toLowerCase())) return { found: [], rest: text };
    const further = take(text.slice(whole.length));
    return { found: [[name.toLowerCase(), value], ...further.found], rest: further.rest };
  }
  const { found, rest } = take(at < 0 ? '' : String(lines[at]).slice(phrase.length, LONGEST_ATTEMPT));
  for (const later of rest.matchAll(/(?<= )\w+ ?= ?[^\s,;]*/g)) found.push(...take(later[0]).found);
  for (const line of at < 0 ? [] : lines.slice(at + 1)) {
    const below = take(line.slice(0, LONGEST_ATTEMPT));
    if (below.rest || !line.includes('=')) break;
    found.push(...below.found);
  }
  return { options: found.map(([name, value]) => [name, value.replace(/^["'“‘]|["'”’]?[.!]*$/g, '')]), rest };
}
