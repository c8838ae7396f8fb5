import { filesOf, GRAPH, type GraphNode, PATH } from '../../../../libs/process/graph.ts';
import { printJson, printTable } from '../../output/print.ts';

export function showGraph({ format }: { format: string }): void {
  if (format === 'json') {
    const edges = PATH.flatMap(({ id, changesGoTo }, index) => [
      { from: id, to: PATH[index + 1]?.id, on: 'pass' },
      { from: id, to: changesGoTo, on: 'changes-requested' },
    ]);
    printJson({ ...GRAPH, start: PATH[0]?.id, edges: edges.filter(({ to }) => to) });
    return;
  }
  printTable([
    ['Node', 'Actor', 'Phase', 'Kind', 'Gate'],
    ...GRAPH.nodes.map((node) => [node.id, node.actor, node.phase ?? '-', kindOf(node), gateOf(node)]),
  ]);
  for (const [name, nodes] of Object.entries(GRAPH.skipSets)) console.log(`\n${name}: ${nodes.join(', ')}`);
}

function kindOf(node: GraphNode): string {
  return (['terminal', 'required', 'optional', 'optIn'] as const).find((kind) => node[kind]) ?? 'skippable';
}

function gateOf({ checks, changesGoTo, description }: GraphNode): string {
  const demands = checks.map(
    (check) =>
      `${filesOf(check).join(' or ')}: ${[...check.sections, ...(check.ticked ? ['boxes ticked'] : [])].join(', ')}`,
  );
  return `${demands.join('; ') || description}${changesGoTo ? `; changes go to ${changesGoTo}` : ''}`;
}
