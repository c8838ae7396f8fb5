import { z } from 'zod';
import { addUsage, NO_USAGE, type Usage } from '../domain/usage.ts';
import type { Answer } from './types.ts';

const objectSchema = z.record(z.string(), z.unknown());
type JsonObject = z.infer<typeof objectSchema>;

const TEXT_KEYS = ['result', 'response', 'text', 'output', 'content', 'message'];

/** The objects that a program printed: as one value or array after any other text, or one a line among it. */
export function jsonObjectsIn(stdout: string): JsonObject[] {
  const whole = parseObjects(stdout);
  if (whole.length > 0) return whole;
  // Indented JSON opens with a line of its own.
  const indented = parseObjects(stdout.slice(Math.max(stdout.search(/^[[{]\r?$/m), 0)));
  return indented.length > 0 ? indented : stdout.split('\n').flatMap(parseObjects);
}

function parseObjects(text: string): JsonObject[] {
  if (!/^\s*[[{]/.test(text)) return [];
  try {
    const values: unknown[] = [JSON.parse(text.trim())].flat();
    return values.filter((value): value is JsonObject => objectSchema.safeParse(value).success);
  } catch {
    return [];
  }
}

/** Reads the result object that most agent programs print last. Anything else is taken as it stands. */
export function readJsonAnswer(stdout: string): Answer {
  const objects = jsonObjectsIn(stdout);
  const result = objects.findLast(({ type }) => type === 'result') ?? objects.at(-1) ?? {};
  const text = TEXT_KEYS.map((key) => result[key]).find(
    (value): value is string => typeof value === 'string' && value.trim() !== '',
  );
  const flagged = result.is_error === true || result.isError === true || result.type === 'error';
  const error = errorMessage(result.error) ?? (flagged ? (text ?? 'it gave no reason') : undefined);
  return { output: text ?? stdout, error, usage: usageIn(result) };
}

export function errorMessage(error: unknown): string | undefined {
  if (!error || (typeof error === 'object' && Object.keys(error).length === 0)) return undefined;
  if (typeof error === 'string') return error;
  return z.object({ message: z.string().min(1) }).safeParse(error).data?.message ?? JSON.stringify(error);
}

export function usageIn(result: JsonObject): Usage | undefined {
  const block = objectSchema.safeParse(result.usage ?? result.token_usage ?? result.tokenUsage).data ?? {};
  const first = (source: JsonObject, ...keys: string[]): number | undefined =>
    keys
      .flatMap((key) => [source[key], source[key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase())]])
      .find((value) => typeof value === 'number');
  const counts = {
    inputTokens: first(block, 'input_tokens', 'prompt_tokens'),
    outputTokens: first(block, 'output_tokens', 'completion_tokens'),
    cacheReadTokens: first(block, 'cache_read_input_tokens', 'cache_read_tokens', 'cached_input_tokens'),
    cacheWriteTokens: first(block, 'cache_creation_input_tokens', 'cache_creation_tokens', 'cache_write_input_tokens'),
    costUsd: first(result, 'total_cost_usd', 'cost_usd'),
  };
  return Object.values(counts).some((count) => count !== undefined) ? addUsage(NO_USAGE, counts) : undefined;
}
