import type { Level } from '../log-line.ts';

export interface EventType<Field extends string = string> {
  level: Level;
  summary: string;
  /** Besides the fields that any line may have. */
  fields: readonly Field[];
}

export function eventType<const Field extends string = never>(
  level: Level,
  summary: string,
  ...fields: Field[]
): EventType<Field> {
  return { level, summary, fields };
}
