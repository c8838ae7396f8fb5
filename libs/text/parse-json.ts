import type { z } from 'zod';

/** Undefined when the text is missing, is no JSON or does not fit. */
export function parseJson<Value>(schema: z.ZodType<Value>, text: string | undefined): Value | undefined {
  try {
    return schema.parse(JSON.parse(text ?? ''));
  } catch {
    return undefined;
  }
}
