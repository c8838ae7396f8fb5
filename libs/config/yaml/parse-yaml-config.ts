import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
  type YAMLError,
} from 'yaml';
import type { z } from 'zod';
import { ConfigError } from '../config-error.ts';
import { checkSchema } from './check-schema.ts';
import { type Finding, fitToShape, type IgnoredKeys, type WhyMisplaced } from './fit-to-shape.ts';
import { type KeyPath, shapeOf } from './shape.ts';

interface ParsedYamlConfig<T> {
  value: T;
  /** The top-level keys, as written. */
  sections: string[];
  notes: string[];
  /** `file:line` of a key, or of the nearest section above it that the file has. */
  locate: (path: KeyPath) => string;
  /** Whether the file gives that key a value. */
  has: (path: KeyPath) => boolean;
}

/** Parses YAML against a schema of strict objects, or throws a ConfigError with every problem and its line. */
export function parseYamlConfig<T>(
  text: string,
  file: string,
  schema: z.ZodType<T>,
  ignoredKeys: IgnoredKeys = {},
  whyMisplaced?: WhyMisplaced,
): ParsedYamlConfig<T> {
  if (text.includes('\0')) throw new ConfigError([`${file}:1: the file holds NUL bytes. Save it as UTF-8.`]);
  const lineCounter = new LineCounter();
  // Scalars stay text, apart from null: the schema says what type each one has.
  const options = { schema: 'failsafe', merge: true, prettyErrors: false, logLevel: 'error', lineCounter } as const;
  const source = text.replace(/\r\n?/g, '\n');
  const document = parseDocument(source, { ...options, customTags: ['null'] });
  const at = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  const locate = (path: KeyPath): string => at(offsetOf(document, path));
  const inFileOrder = (findings: Finding[]): string[] =>
    findings
      .toSorted((a, b) => offsetOf(document, a.path) - offsetOf(document, b.path))
      .map(({ path, message }) => `${locate(path)}: ${message}`);

  refuseTabs(document, source, at);
  const untyped = untypedValue(document, source, at);
  const fitted = fitToShape(untyped, shapeOf(schema), ignoredKeys, whyMisplaced);
  const checked = checkSchema(schema, fitted.value);
  if ('problems' in checked) throw new ConfigError(inFileOrder([...fitted.problems, ...checked.problems]));
  if (fitted.problems.length > 0) throw new ConfigError(inFileOrder(fitted.problems));
  const has = (path: KeyPath): boolean => path.reduce((value, step) => Object(value)[step], fitted.value) !== undefined;
  return { value: checked.data, sections: Object.keys(untyped ?? {}), notes: inFileOrder(fitted.notes), locate, has };
}

/** A tab makes the parser fail on other lines and in other words, or join its line to the value above. */
function refuseTabs(document: Document, source: string, at: (offset: number) => string): void {
  const free: [start: number, end: number][] = [];
  visit(document, (_key, node) => {
    const isFree = isScalar(node) ? node.type !== 'PLAIN' : isCollection(node) && node.flow;
    if (isFree && isNode(node) && node.range) free.push([node.range[0], node.range[1]]);
  });
  const tabs = [...source.matchAll(/^ *\t[ \t]*[^\s#]/gm)].map(({ index }) => index);
  // Inside quotes, brackets and block text a tab can be meant.
  const meant = (offset: number): boolean => free.some(([start, end]) => start < offset && offset < end);
  const stray = tabs.filter((offset) => !meant(offset));
  const named = stray.length > 0 || !document.errors.some(({ code }) => code === 'TAB_AS_INDENT') ? stray : tabs;
  if (named.length > 0)
    throw new ConfigError(named.map((offset) => `${at(offset)}: this line is indented with a tab. Use spaces.`));
}

function untypedValue(document: Document, source: string, at: (offset: number) => string): unknown {
  // An unquoted `!word` is a tag to YAML, which would drop it from the value with only a warning.
  const lostTags = document.warnings.filter(
    ({ code, message }) => code === 'TAG_RESOLVE_FAILED' && !/yaml\.org/.test(message),
  );
  const problems = [...document.errors, ...lostTags].map(
    (error) => `${at(error.pos[0])}: ${wordSyntaxError(error, source)}`,
  );
  visit(document, {
    Alias(_key, alias) {
      if (alias.resolve(document)) return;
      problems.push(`${at(alias.range?.[0] ?? 0)}: *${alias.source} names no anchor. If it is text, put it in quotes.`);
    },
  });
  if (problems.length > 0) throw new ConfigError([...new Set(problems)]);
  try {
    return document.toJS();
  } catch (error) {
    throw new ConfigError([`${at(0)}: invalid YAML: ${(error as Error).message}.`]);
  }
}

function offsetOf(document: Document, path: KeyPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const found: unknown = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(found)) break;
    offset = found.range?.[0] ?? offset;
    node = pair ? pair.value : found;
  }
  return offset;
}

const quoteIt = 'Check the indentation, and quote a value that holds ": " or starts with a symbol.';
const advice: Partial<Record<YAMLError['code'], string>> = {
  BAD_SCALAR_START: 'Put the value in quotes.',
  BLOCK_AS_IMPLICIT_KEY: quoteIt,
  UNEXPECTED_TOKEN: quoteIt,
};

/** The parser names the rule that broke. Where we can tell, this names what the person did. */
function wordSyntaxError({ code, message, pos: [offset] }: YAMLError, source: string): string {
  if (code === 'MULTIPLE_DOCS') return 'a second YAML document starts here. Remove the `---` line.';
  if (code === 'DUPLICATE_KEY') return 'this key appears twice in its section. Merge the two.';
  if (code === 'TAG_RESOLVE_FAILED') return 'a value that starts with ! must be in quotes.';
  const line = source.slice(source.slice(0, offset).lastIndexOf('\n') + 1).split('\n', 1)[0] ?? '';
  if (line.startsWith('```')) return 'this line is a Markdown fence. Remove it.';
  if (/^ *\t/.test(line)) return 'this line is indented with a tab. Use spaces.';
  if (line.includes('\u00a0')) return 'this line holds a no-break space. Use plain spaces.';
  return `invalid YAML: ${message}. ${advice[code] ?? ''}`.trimEnd();
}
