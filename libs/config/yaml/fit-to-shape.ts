import { branchFor, formatPath, type KeyPath, listKeys, type Shape } from './shape.ts';
import { suggestKey } from './suggest-key.ts';

export interface Finding {
  path: KeyPath;
  message: string;
}

/** Keys outside the schema that are not typos, each with the reason to give. */
export interface ForeignKeys {
  /** Accepted, with a note. */
  ignored?: Readonly<Record<string, string>>;
  /** Refused. */
  retired?: Readonly<Record<string, string>>;
}

interface Fitting {
  ignored: Map<string, string>;
  retired: Map<string, string>;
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
  foreign: ForeignKeys,
): { value: unknown; problems: Finding[]; notes: Finding[] } {
  const ignored = new Map(Object.entries(foreign.ignored ?? {}));
  const retired = new Map(Object.entries(foreign.retired ?? {}));
  const allKeys = [...listKeys(shape).map(([key]) => key), ...ignored.keys()];
  const fitting: Fitting = { ignored, retired, allKeys, problems: [], notes: [] };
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
  if (fitting.ignored.has(key)) {
    fitting.notes.push({ path, message: `${key} has no effect: ${fitting.ignored.get(key)}.` });
  } else if (fitting.retired.has(key)) {
    fitting.problems.push({ path, message: `${key} is retired: ${fitting.retired.get(key)}.` });
  } else {
    const advice = suggestKey({ section, name, siblings, allKeys: fitting.allKeys });
    fitting.problems.push({ path, message: `unknown key ${key}. ${advice}` });
  }
}
