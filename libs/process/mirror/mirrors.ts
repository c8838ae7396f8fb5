import { z } from 'zod';
import type { ProcessState } from '../../domain/process/state.ts';
import { readFrontMatter } from '../gate/artifact.ts';
import { GRAPH } from '../graph.ts';
import { TEMPLATES } from '../templates/templates.ts';

export const GRAPH_STATE_FILE = 'graph-state.json';

const named = z.record(z.string(), z.unknown()).default({});

/** The part that `check` reads. The layout is the Python tool's, so its files can be checked too. */
const graphStateSchema = z.object({
  currentNode: z.string().default(''),
  nodes: z
    .record(z.string(), z.object({ attempts: z.number(), outcome: z.string(), forced: z.boolean() }).partial())
    .default({}),
  decisions: named,
  skips: named,
  optIns: named,
  parked: z.object({ node: z.string(), reason: z.string(), since: z.string() }).nullable().default(null),
});
export type GraphState = z.infer<typeof graphStateSchema>;

export function readGraphState(text: string | Error | undefined): { state: GraphState; warnings: string[] } {
  try {
    if (text instanceof Error) throw text;
    return { state: graphStateSchema.parse(JSON.parse(text ?? '{}')), warnings: [] };
  } catch {
    return { state: graphStateSchema.parse({}), warnings: [`${GRAPH_STATE_FILE} is corrupt, and counts as empty`] };
  }
}

/** A copy of the dispatcher's record, for CI. The engine never reads it back. */
export function graphStateText(state: ProcessState): string {
  const { id, node, parked, visits, skips, optIns, forced, signOff } = state;
  const answered = Object.entries(visits).filter(([, { by }]) => by !== undefined);
  const mirror = {
    version: 1,
    workItem: id,
    currentNode: node,
    loop: GRAPH.name,
    nodes: mapValues(visits, (visit) => ({
      attempts: visit.attempts,
      outcome: visit.outcome ?? '',
      enteredAt: time(visit.enteredAt),
      exitedAt: time(visit.exitedAt),
      lastBlock: visit.lastBlock ?? '',
      forced: visit.forced,
      rounds: visit.rounds.map(({ reviewer, outcome, at }) => ({ reviewer, outcome, at: time(at) })),
    })),
    decisions: mapValues(Object.fromEntries(answered), ({ by, outcome, exitedAt }) => ({
      by,
      outcome,
      at: time(exitedAt),
    })),
    skips: mapValues(skips, dated),
    optIns: mapValues(optIns, dated),
    forced: forced.map(({ by, ...entry }) => ({ ...dated(entry), actor: by })),
    securitySignOff: signOff ? dated(signOff) : null,
    parked: parked ? { node, reason: parked.reason, since: time(parked.since) } : null,
  };
  return `${JSON.stringify(mirror, null, 2)}\n`;
}

function time(at: number | undefined): string {
  return at === undefined ? '' : new Date(at).toISOString().replace(/\.\d+Z$/, '+00:00');
}

function dated(entry: { at: number }): object {
  return { ...entry, at: time(entry.at) };
}

function mapValues<From, To>(record: Record<string, From>, change: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));
}

export const EXECUTION_LOG_FILE = 'execution-log.md';

/** Sets `phase` in the log's front matter and changes nothing else. A log that does not exist starts from the template. */
export function withPhase(log: string | undefined, phase: string): string {
  const written = log ?? TEMPLATES[EXECUTION_LOG_FILE] ?? '';
  const lineEnd = written.includes('\r\n') ? '\r' : '';
  const { fields, lineCount } = readFrontMatter(written.replaceAll('\r\n', '\n'));
  const entry = `phase: ${phase}${lineEnd}`;
  const lines = written.split('\n');
  if (lineCount === 0) return [`---${lineEnd}`, entry, `---${lineEnd}`, lineEnd, ...lines].join('\n');
  // Front matter that does not parse still gets only one such line.
  const index =
    (fields.get('phase')?.line ?? lines.slice(0, lineCount).findIndex((line) => /^phase:/.test(line)) + 1) - 1;
  return (index < 0 ? lines.toSpliced(lineCount - 1, 0, entry) : lines.with(index, entry)).join('\n');
}
