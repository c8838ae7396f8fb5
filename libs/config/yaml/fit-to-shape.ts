import { distance } from 'fastest-levenshtein';
import { foldName, nearMiss } from '../near-miss.ts';
import { branchFor, formatPath, type KeyPath, listKeys, type Shape } from './shape.ts';

export interface Finding {
  path: KeyPath;
  message: string;
}

/** Keys outside the schema that are accepted with a note, each with the reason to give. */
export type IgnoredKeys = Readonly<Record<string, string>>;

/** Ends a sentence about a key outside the schema, if there is more to say than that it is unknown. */
export type WhyMisplaced = (path: KeyPath) => string | undefined;

interface Fitting {
  whyMisplaced?: WhyMisplaced;
  ignored: Map<string, string>;
  allKeys: string[];
  problems: Finding[];
  notes: Finding[];
}

/**
 * Gives untyped YAML (text, lists, maps, null) the types that the schema expects, and takes out the keys it lacks.
 * Letting the schema decide keeps `1.10`, `007` and `+1` as written where text is wanted.
 */
export function fitToShape(
  untyped: unknown,
  shape: Shape,
  ignoredKeys: IgnoredKeys,
  whyMisplaced?: WhyMisplaced,
): { value: unknown; problems: Finding[]; notes: Finding[] } {
  const ignored = new Map(Object.entries(ignoredKeys));
  const allKeys = [...listKeys(shape).map(([key]) => key), ...ignored.keys()];
  const fitting: Fitting = { whyMisplaced, ignored, allKeys, problems: [], notes: [] };
  return { value: fitValue(untyped, shape, [], fitting), problems: fitting.problems, notes: fitting.notes };
}

function fitValue(value: unknown, shape: Shape, path: KeyPath, fitting: Fitting): unknown {
  if (value === null || value === undefined) return shape.type === 'object' ? {} : shape.type === 'array' ? [] : null;
  if (typeof value === 'string') {
    if (value.includes('\uFFFD')) {
      fitting.problems.push({ path, message: `${formatPath(path)} is not valid UTF-8. Save the file as UTF-8.` });
    }
    return fitText(value, shape);
  }
  if (Array.isArray(value)) {
    const items = branchFor(shape, 'array')?.items;
    return items ? value.map((item, index) => fitValue(item, items, [...path, index], fitting)) : value;
  }
  const section = branchFor(shape, 'object');
  return section && typeof value === 'object' ? fitSection(value, section, path, fitting) : value;
}

function fitText(text: string, shape: Shape): unknown {
  if (branchFor(shape, 'string')) return text;
  const word = text.trim();
  // YAML 1.1, which the Python tool reads, also has yes, no, on and off.
  if (branchFor(shape, 'boolean') && /^(true|yes|on|false|no|off)$/i.test(word)) return /^(true|yes|on)$/i.test(word);
  const wantsNumber = branchFor(shape, 'number') ?? branchFor(shape, 'integer');
  const digits = word.replace(/(?<=\d)_(?=\d)/g, '');
  return wantsNumber && /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(digits) ? Number(digits) : text;
}

function fitSection(section: object, shape: Shape, path: KeyPath, fitting: Fitting): object {
  const known = new Map(Object.entries(shape.properties ?? {}));
  const rest = shape.additionalProperties;
  const kept: [string, unknown][] = [];
  for (const [name, value] of Object.entries(section)) {
    const child = known.get(name);
    if (child) {
      // A key with nothing after it means its default.
      if (value !== null) kept.push([name, fitValue(value, child, [...path, name], fitting)]);
    } else if (rest) {
      kept.push([name, fitValue(value, rest === true ? {} : rest, [...path, name], fitting)]);
    } else {
      reportForeignKey(path, name, [...known.keys()], fitting);
    }
  }
  return Object.fromEntries(kept);
}

function reportForeignKey(section: KeyPath, name: string, siblings: string[], fitting: Fitting): void {
  const path = [...section, name];
  const key = formatPath(path);
  const why = fitting.whyMisplaced?.(path);
  if (why) {
    fitting.problems.push({ path, message: `${key} ${why}` });
  } else if (fitting.ignored.has(key)) {
    fitting.notes.push({ path, message: `${key} has no effect: ${fitting.ignored.get(key)}.` });
  } else {
    const advice = suggestKey(section, name, siblings, fitting.allKeys);
    fitting.problems.push({ path, message: `unknown key ${key}. ${advice}` });
  }
}

/** One sentence of advice, from the likeliest mistake to the least likely. */
function suggestKey(section: KeyPath, name: string, siblings: string[], allKeys: string[]): string {
  const inSection = (sibling: string | undefined): string | undefined => sibling && formatPath([...section, sibling]);
  const written = formatPath([...section, name]);
  if (/[^\S ]|\p{Cf}/u.test(name))
    return 'It holds an invisible character, such as a no-break space; use plain spaces.';
  if (allKeys.includes(written)) return 'Write each part of a dotted name as its own indented key.';

  const folded = foldName(name);
  const anywhere = (leaf: string | undefined): string | undefined =>
    allKeys
      .filter((key) => leaf !== undefined && foldName(leafOf(key)) === foldName(leaf))
      .sort((a, b) => distance(written, a) - distance(written, b))[0];
  const overlaps = (sibling: string): boolean =>
    folded.length > 2 && (foldName(sibling).includes(folded) || folded.includes(foldName(sibling)));
  const suggestion =
    inSection(nearMiss(name, siblings)) ??
    anywhere(name) ??
    inSection(siblings.find(overlaps)) ??
    anywhere(nearMiss(name, allKeys.map(leafOf)));
  if (suggestion) return `Did you mean ${suggestion}?`;

  const nearestFirst = siblings.toSorted((a, b) => distance(folded, foldName(a)) - distance(folded, foldName(b)));
  return `The keys here, nearest first: ${nearestFirst.join(', ')}.`;
}

function leafOf(key: string): string {
  return key.slice(key.lastIndexOf('.') + 1);
}
