import type { YAMLError } from 'yaml';

const quoteIt = 'Check the indentation, and quote a value that holds ": " or starts with a symbol.';
const advice: Partial<Record<YAMLError['code'], string>> = {
  BAD_SCALAR_START: 'Put the value in quotes.',
  BLOCK_AS_IMPLICIT_KEY: quoteIt,
  UNEXPECTED_TOKEN: quoteIt,
};

/** The parser names the rule that broke. Where we can tell, this names what the person did. */
export function wordSyntaxError({ code, message, pos: [offset] }: YAMLError, source: string): string {
  if (code === 'MULTIPLE_DOCS') return 'a second YAML document starts here. Remove the `---` line.';
  if (code === 'DUPLICATE_KEY') return 'this key appears twice in its section. Merge the two.';
  if (code === 'TAG_RESOLVE_FAILED') return 'a value that starts with ! must be in quotes.';
  const line = source.slice(source.slice(0, offset).lastIndexOf('\n') + 1).split('\n', 1)[0] ?? '';
  if (line.startsWith('```')) return 'this line is a Markdown fence. Remove it.';
  if (/^ *\t/.test(line)) return 'this line is indented with a tab. Use spaces.';
  if (line.includes('\u00a0')) return 'this line holds a no-break space. Use plain spaces.';
  return `invalid YAML: ${message}. ${advice[code] ?? ''}`.trimEnd();
}
