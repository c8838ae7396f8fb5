import { parse } from 'yaml';
import { z } from 'zod';
import pdlc from './pdlc.yaml?raw';

const flag = z.boolean().default(false);

const checkSchema = z.strictObject({
  file: z.string().optional(),
  produces: flag,
  sections: z.array(z.string()).default([]),
  ticked: flag,
  results: flag,
  carries: z.strictObject({ from: z.string(), phrases: z.array(z.string()) }).optional(),
  insteadOf: z.string().optional(),
});
export type Check = z.infer<typeof checkSchema>;

const nodeSchema = z.strictObject({
  id: z.string(),
  description: z.string(),
  phase: z.string().optional(),
  actor: z.enum(['agent', 'human', 'code']).default('agent'),
  required: flag,
  optional: flag,
  optIn: flag,
  terminal: flag,
  approves: z.enum(['spec', 'change']).optional(),
  covers: z.enum(['requirements', 'design', 'code', 'change']).optional(),
  changesGoTo: z.string().optional(),
  rounds: z.enum(['self', 'critic']).optional(),
  signOff: flag,
  instructions: z.string().default(''),
  checks: z.array(checkSchema).default([]),
});
export type GraphNode = z.infer<typeof nodeSchema>;

export const GRAPH = z
  .strictObject({
    version: z.literal(1),
    name: z.string(),
    skipSets: z.record(z.string(), z.array(z.string())),
    nodes: z.array(nodeSchema),
  })
  .parse(parse(pdlc));

/** The nodes that a work item walks, in order. */
export const PATH = GRAPH.nodes.filter(({ id }) => id !== 'cleanup');

export function findNode(id: string): GraphNode | undefined {
  return GRAPH.nodes.find((node) => node.id === id);
}

export function nodeNamed(id: string): GraphNode {
  const node = findNode(id);
  if (!node) throw new Error(`the process has no node ${id}`);
  return node;
}

export function positionOf(id: string): number {
  return GRAPH.nodes.findIndex((node) => node.id === id);
}

/** A node with no phase of its own continues the one before it. */
export function phaseAt(id: string): string {
  return GRAPH.nodes.slice(0, positionOf(id) + 1).findLast(({ phase }) => phase)?.phase ?? 'not-started';
}

/** The nodes that a name stands for: a skip set's members, or itself. */
export function expandSkipSet(name: string): string[] {
  return Object.entries(GRAPH.skipSets).find(([set]) => set === name)?.[1] ?? [name];
}

export function filesOf(check: Check): string[] {
  return check.file?.split('|') ?? [];
}

const PHASES = ['not-started', ...GRAPH.nodes.flatMap(({ phase }) => phase ?? [])];

/** The label for a node, and the other phase labels. Any label besides these is not ours, whatever its prefix. */
export function phaseLabels(node: string, prefix: string): { add: string; remove: string[] } {
  const current = phaseAt(node);
  return { add: prefix + current, remove: PHASES.filter((phase) => phase !== current).map((phase) => prefix + phase) };
}
