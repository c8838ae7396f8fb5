import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import type { z } from 'zod';
import { ConfigError } from '../config-error.ts';
import { checkSchema } from './check-schema.ts';
import { type Finding, type ForeignKeys, fitToShape } from './fit-to-shape.ts';
import { type KeyPath, shapeOf } from './shape.ts';
import { wordSyntaxError } from './word-syntax-error.ts';

interface ParsedYamlConfig<T> {
  value: T;
  notes: string[];
  /** `file:line` of a key, or of the nearest section above it that the file has. */
  locate: (path: KeyPath) => string;
}

/** Parses YAML against a schema of strict objects, or throws a ConfigError with every problem and its line. */
export function parseYamlConfig<T>(
  text: string,
  file: string,
  schema: z.ZodType<T>,
  foreignKeys: ForeignKeys = {},
): ParsedYamlConfig<T> {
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

  const fitted = fitToShape(untypedValue(document, source, at), shapeOf(schema), foreignKeys);
  const checked = checkSchema(schema, fitted.value);
  if ('problems' in checked) throw new ConfigError(inFileOrder([...fitted.problems, ...checked.problems]));
  if (fitted.problems.length > 0) throw new ConfigError(inFileOrder(fitted.problems));
  return { value: checked.data, notes: inFileOrder(fitted.notes), locate };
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
