import type { GateReport } from '../../domain/process/requests.ts';
import { findNode, type GraphNode, PATH, positionOf } from '../graph.ts';
import { GRAPH_STATE_FILE, type GraphState, readGraphState } from '../mirror/mirrors.ts';
import { evaluateGate, formatFinding, hasArtifact, type SpecFolder } from './evaluate.ts';

interface Verdict {
  status: 'pass' | 'skip' | 'wait' | 'block';
  outcome: string;
  messages: string[];
}

export interface CheckResult {
  workItem: string;
  currentNode: string;
  ok: boolean;
  parked: GraphState['parked'];
  nodes: (Verdict & { node: string; forced: boolean; attempts: number })[];
  warnings: string[];
}

const OPENED = ['selected', 'approved', 'approved-with-comments', 'not-required'];
const NOT_REACHED: Verdict = { status: 'wait', outcome: 'not-reached', messages: [] };

const isMet = ({ status }: Verdict): boolean => status === 'pass' || status === 'skip';

/** Where a work item stands, from its spec folder alone. What people decided comes from `graph-state.json`. */
export function checkWorkItem(workItem: string, folder: SpecFolder, pointer: 'stored' | 'recomputed'): CheckResult {
  const { state, warnings } = readGraphState(folder.files.get(GRAPH_STATE_FILE));
  const skipped = PATH.filter(
    ({ id, required, optIn }) => !required && (id in state.skips || (optIn && !(id in state.optIns))),
  ).map(({ id }) => id);
  for (const id of Object.keys(state.skips).filter((name) => !skipped.includes(name)))
    warnings.push(`${GRAPH_STATE_FILE} skips ${id}, which cannot be skipped; that is ignored`);

  const report = evaluateGate(folder, skipped);
  const rows = PATH.map((node) => ({
    node,
    verdict: skipped.includes(node.id) ? skip('skipped') : judge(node, state, report, folder),
  }));
  const firstUnmet = rows.find(({ verdict }) => !isMet(verdict))?.node.id ?? 'complete';
  const stored = findNode(state.currentNode)?.id ?? 'phase-selection';
  const currentNode = pointer === 'stored' ? stored : firstUnmet;
  const current = positionOf(currentNode);
  const waitingGate = rows.findIndex(({ verdict }) => verdict.status === 'wait');

  const nodes = rows.map(({ node, verdict }, index) => {
    // A waiting person must not hide a malformed artifact. One that is not written yet is no fault.
    const counts = index <= current || (waitingGate >= 0 && index > waitingGate && hasArtifact(node, folder));
    const { forced = false, attempts = 0 } = state.nodes[node.id] ?? {};
    return { node: node.id, ...(counts || verdict.status === 'skip' ? verdict : NOT_REACHED), forced, attempts };
  });
  const ok = nodes.every((row, index) => (index <= current ? isMet(row) : row.status !== 'block'));
  return { workItem, currentNode, ok, parked: state.parked, nodes, warnings };
}

function skip(outcome: string): Verdict {
  return { status: 'skip', outcome, messages: [] };
}

function judge(node: GraphNode, state: GraphState, report: GateReport, folder: SpecFolder): Verdict {
  const messages = (report.findings[node.id] ?? []).map(formatFinding);
  if (messages.length > 0) return { status: 'block', outcome: 'block', messages };
  if (state.parked?.node === node.id)
    return { status: 'wait', outcome: 'wait', messages: [`waiting for a person: ${state.parked.reason}`] };
  if (node.optional && !hasArtifact(node, folder)) return skip('optional');
  if (node.actor !== 'human') return { status: 'pass', outcome: 'pass', messages };

  const outcome = state.nodes[node.id]?.outcome || (node.required && node.id in state.decisions ? 'selected' : '');
  if (OPENED.includes(outcome)) return { status: 'pass', outcome, messages };
  return outcome === 'forced' ? skip(outcome) : { status: 'wait', outcome: 'wait', messages: ['waiting for a person'] };
}
