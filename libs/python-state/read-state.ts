import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { z } from 'zod';
import { readConfigText } from '../config/yaml/read-config-text.ts';
import { parseRef, refKey } from '../platform/refs.ts';
import { errorText } from '../text/error-text.ts';
import {
  type Ledger,
  type Local,
  localSchema,
  olderControlSchema,
  olderLedgersSchema,
  type PythonControl,
  portableSchema,
} from './records.ts';

/** One work item, gathered from all of its files. Null: cleared on purpose. */
export interface PythonItem {
  ref: string;
  control?: PythonControl | null;
  ledger?: Ledger | null;
  local?: Local;
}

export interface PythonState {
  items: PythonItem[];
  skipped: Skipped[];
  /** Where the Python tool ran, as far as can be told. Its relative paths start here. */
  workingFolder: string;
}

/** Reads the state directory of the Python tool, and changes nothing in it. */
export function readPythonState(root: string): PythonState {
  const skipped: Skipped[] = [];
  const items = new Map<string, PythonItem>();
  // The ref inside a file is its identity: a file's name has no host, and two refs can share one.
  const itemOf = (ref: string): PythonItem => {
    const key = refKey(parseRef(ref));
    const item = items.get(key) ?? { ref };
    items.set(key, item);
    return item;
  };

  for (const { ref, sealed, control, poll } of readRecords(join(root, 'portable'), portableSchema, skipped)) {
    Object.assign(itemOf(ref), {
      control: sealed ? (control ?? null) : control,
      ledger: sealed ? (poll ?? null) : poll,
    });
  }
  for (const local of readRecords(join(root, 'local'), localSchema, skipped)) itemOf(local.workItem.ref).local = local;

  for (const control of readRecords(join(root, 'sessions', 'control'), olderControlSchema, skipped)) {
    const item = itemOf(control.ref);
    if (item.control === undefined) item.control = control;
  }
  const workingFolder = dirname(root);
  const original = join(workingFolder, '.the-loop');
  for (const file of [join(root, 'sessions'), original].map((folder) => join(folder, 'poll-state.json'))) {
    for (const [ref, ledger] of Object.entries(readRecord(file, olderLedgersSchema, skipped)?.items ?? {})) {
      try {
        const item = itemOf(ref);
        if (item.ledger === undefined) item.ledger = ledger;
      } catch (error) {
        skipped.push({ file, reason: errorText(error) });
      }
    }
  }
  return { items: [...items.values()], skipped, workingFolder };
}

const RECORD_NAME = /^[A-Za-z0-9._-]+-\d+\.json$/;

export interface Skipped {
  file: string;
  reason: string;
}

/** Files with other names are someone else's, and are not opened. */
function readRecords<Value>(folder: string, schema: z.ZodType<Value>, skipped: Skipped[]): Value[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => RECORD_NAME.test(name)) : [];
  return names.sort().flatMap((name) => readRecord(join(folder, name), schema, skipped) ?? []);
}

function readRecord<Value>(file: string, schema: z.ZodType<Value>, skipped: Skipped[]): Value | undefined {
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
