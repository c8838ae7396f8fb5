import { execFileSync } from 'node:child_process';
import type { Command } from 'commander';
import { type ProcessResult, processResultSchema } from '../../../../libs/domain/process/requests.ts';
import { standingSchema } from '../../../../libs/domain/process/state.ts';
import { filesOf, GRAPH, type GraphNode, PATH } from '../../../../libs/process/graph.ts';
import { connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { localUser } from '../../input.ts';
import { printJson, printLine, printTable } from '../../output/print.ts';
import { isFolder } from './repository.ts';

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

type Id = string | undefined;

interface Options {
  ref?: string;
  repo?: string;
  actor?: string;
  reason?: string;
}

export async function showStatus(id: Id, command: Command): Promise<void> {
  const standing = await connectApi(command).get('/graph/status', targetOf(id, command), standingSchema);
  const { ref, phase, riskTier, assignment, state } = standing;
  process.exitCode = state.visits.complete && ['complete', 'cleanup'].includes(state.node) ? 0 : 1;
  if (command.opts().format === 'json') {
    printJson(standing);
    return;
  }
  printLine(`${ref} is at ${state.node} (phase ${phase}, risk tier ${riskTier}).`);
  if (Object.keys(state.skips).length > 0) printLine(`Skipped: ${Object.keys(state.skips).join(', ')}`);
  const visits = Object.entries(state.visits);
  const rows = visits.map(([node, { outcome = '-', by = '-', rounds }]) => [node, outcome, by, String(rounds.length)]);
  printTable([['Node', 'Outcome', 'By', 'Rounds'], ...rows]);
  for (const line of ['', ...assignment.split('\n')]) printLine(line);
}

/** A verdict is an answer, not a failure, so every one exits 0. */
export async function claim(id: Id, node: string | undefined, command: Command): Promise<void> {
  const answer = await post('complete', id, command, { node });
  printJson({ ...answer, outcome: answer.status, moved: answer.status === 'pass' });
}

export async function recordRound(id: Id, findings: string[], command: Command): Promise<void> {
  const answer = await post('round', id, command, { findings });
  printJson(answer);
  if (answer.status === 'refused') process.exitCode = 1;
}

export async function skip(id: Id, nodes: string[], command: Command): Promise<void> {
  report(await post('skip', id, command, { nodes, ...personOf(command) }), 1);
}

export async function force(id: Id, toNode: string, command: Command): Promise<void> {
  report(await post('force', id, command, { toNode, ...personOf(command) }), 2);
}

function post(verb: string, id: Id, command: Command, fields: object): Promise<ProcessResult> {
  return connectApi(command).post(`/graph/${verb}`, { ...targetOf(id, command), ...fields }, processResultSchema);
}

function report({ status, reason, messages, currentNode }: ProcessResult, refusedCode: 1 | 2): void {
  if (status === 'refused') throw new CliError(refusedCode, messages.join('; ') || reason);
  for (const line of [...messages, `${reason}; the work item is at ${currentNode}`]) printLine(line);
}

function personOf(command: Command): Options {
  const { actor = localUser(), reason } = command.opts<Options>();
  return { actor, reason };
}

function targetOf(id: Id, command: Command): Record<string, string | undefined> {
  const { ref, repo } = command.optsWithGlobals<Options>();
  // Otherwise the id would be looked for in every repository.
  if (repo !== undefined && !isFolder(repo)) throw new CliError(2, `${repo} is not a folder`);
  if (id !== undefined && /#|^https?:/i.test(id)) return { ref: id };
  const isNamed = ref !== undefined || process.env.THE_LOOP_SESSION_TOKEN;
  return { ref, workItem: id, repository: isNamed ? undefined : originOf(repo ?? '.') };
}

/** The owner/repo of a clone's origin, if that is on a server. */
function originOf(folder: string): string | undefined {
  try {
    const url = execFileSync('git', ['-C', folder, 'remote', 'get-url', 'origin'], { encoding: 'utf8', stdio: 'pipe' });
    return /^(?:\w+:\/\/[^/]+\/|[^/]+:)([^/]+\/[^/]+?)(?:\.git)?\/?$/.exec(url.trim())?.[1];
  } catch {
    return undefined;
  }
}
