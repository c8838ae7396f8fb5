import { z } from 'zod';

export type KeyPath = readonly PropertyKey[];

/** The part of JSON Schema that config schemas produce. Walking it keeps us out of zod's internals. */
export interface Shape {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | boolean;
  items?: Shape;
  anyOf?: Shape[];
}

/** The JSON Schema of what a person may write, before defaults and transforms. */
export function shapeOf(schema: z.ZodType): Shape {
  return z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }) as Shape;
}

/** The alternative of `shape` that takes values of this JSON type. */
export function branchFor(shape: Shape, type: string): Shape | undefined {
  return (shape.anyOf ?? [shape]).find((branch) => [branch.type].flat().includes(type));
}

/** Every key below `shape`, sections included, as `a.b`, `list[].c` and `map.<name>.d`. */
export function listKeys(shape: Shape, prefix = ''): [key: string, shape: Shape][] {
  if (shape.anyOf) return shape.anyOf.flatMap((branch) => listKeys(branch, prefix));
  if (shape.items) return listKeys(shape.items, `${prefix}[]`);
  if (typeof shape.additionalProperties === 'object') return listKeys(shape.additionalProperties, `${prefix}.<name>`);
  return Object.entries(shape.properties ?? {}).flatMap(([name, child]) => {
    const key = prefix ? `${prefix}.${name}` : name;
    return [[key, child], ...listKeys(child, key)];
  });
}

export function formatPath(path: KeyPath): string {
  return path
    .map((step, index) => (typeof step === 'number' ? `[${step}]` : `${index ? '.' : ''}${String(step)}`))
    .join('');
}
