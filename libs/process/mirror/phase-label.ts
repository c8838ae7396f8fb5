import { GRAPH, phaseAt } from '../graph.ts';

const PHASES = ['not-started', ...GRAPH.nodes.flatMap(({ phase }) => phase ?? [])];

/** The label for a node, and the other phase labels. Any label besides these is not ours, whatever its prefix. */
export function phaseLabels(node: string, prefix: string): { add: string; remove: string[] } {
  const current = phaseAt(node);
  return { add: prefix + current, remove: PHASES.filter((phase) => phase !== current).map((phase) => prefix + phase) };
}
