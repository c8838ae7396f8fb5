import type { z } from 'zod';
import { nearMiss } from '../near-miss.ts';
import type { Finding } from './fit-to-shape.ts';
import { formatPath, type KeyPath } from './shape.ts';

const typeNames: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list, such as [a, b]',
  object: 'a section of `key: value` lines',
  record: 'a section of `key: value` lines',
};

/** Parses `value`, wording each of zod's issues as a sentence that begins with its key. */
export function checkSchema<T>(schema: z.ZodType<T>, value: unknown): { data: T } | { problems: Finding[] } {
  const result = schema.safeParse(value, { error: wordIssue });
  return result.success
    ? { data: result.data }
    : { problems: result.error.issues.flatMap((issue) => flatten(issue, [])) };
}

function flatten(issue: z.core.$ZodIssue, parent: KeyPath): Finding[] {
  const path = [...parent, ...issue.path];
  if (issue.code === 'invalid_union') {
    // The alternative that got past the type check is the one the person meant.
    const meant = issue.errors.find((issues) =>
      issues.every((inner) => inner.code !== 'invalid_type' || inner.path.length),
    );
    if (meant) return meant.flatMap((inner) => flatten(inner, path));
  }
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => flatten(inner, path));
  return [{ path, message: `${formatPath(path) || 'the file'} ${issue.message}` }];
}

function wordIssue(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      if (issue.input === undefined) return 'is required.';
      // YAML reads `key:` before a no-break space as text, and so the section around it too.
      if (typeof issue.input === 'string' && issue.input.includes('\u00a0'))
        return 'holds a no-break space. Use plain spaces.';
      return `must be ${typeNames[issue.expected] ?? issue.expected}, not ${describe(issue.input)}.`;
    case 'invalid_value': {
      const meant = nearMiss(String(issue.input), issue.values.map(String).filter(Boolean));
      const choices = issue.values.map((value) => JSON.stringify(value)).join(', ');
      return `must be one of ${choices}, not ${describe(issue.input)}.${meant ? ` Did you mean ${meant}?` : ''}`;
    }
    case 'too_small':
      if (issue.origin !== 'number' && Number(issue.minimum) === 1) return 'must not be empty.';
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}.`;
    case 'too_big':
      return `must be ${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}.`;
    default:
      return undefined;
  }
}

function describe(input: unknown): string {
  if (input === null) return 'empty';
  if (Array.isArray(input)) return 'a list';
  if (typeof input === 'object') return 'a section';
  // Errors reach logs, and a misplaced URL or token may be a secret.
  const text = JSON.stringify(input);
  return text.length > 24 || text.includes('://') ? 'text' : text;
}
