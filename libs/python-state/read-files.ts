import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { z } from 'zod';
import { readConfigText } from '../config/yaml/read-config-text.ts';
import { errorText } from '../runtime/error-text.ts';

const RECORD_NAME = /^[A-Za-z0-9._-]+-\d+\.json$/;

export interface Skipped {
  file: string;
  reason: string;
}

/** Files with other names are someone else's, and are not opened. */
export function readRecords<Value>(folder: string, schema: z.ZodType<Value>, skipped: Skipped[]): Value[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => RECORD_NAME.test(name)) : [];
  return names.sort().flatMap((name) => readRecord(join(folder, name), schema, skipped) ?? []);
}

export function readRecord<Value>(file: string, schema: z.ZodType<Value>, skipped: Skipped[]): Value | undefined {
  if (!existsSync(file)) return undefined;
  try {
    const { data, error } = schema.safeParse(JSON.parse(readConfigText(file)));
    if (!error) return data;
    const problems = error.issues.map(({ path, message }) => `${path.join('.') || 'the file'}: ${message}`);
    skipped.push({ file, reason: problems.join('; ') });
  } catch (error) {
    skipped.push({ file, reason: `${error instanceof SyntaxError ? 'it is not JSON: ' : ''}${errorText(error)}` });
  }
  return undefined;
}
