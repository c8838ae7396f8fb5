import type { GateFinding, GateReport } from '../../domain/process/policy.ts';
import { errorText } from '../../runtime/error-text.ts';
import { type Check, filesOf, GRAPH, type GraphNode } from '../graph.ts';
import { type Artifact, parseArtifact } from './artifact.ts';
import {
  boxProblems,
  declaredTier,
  diagramProblems,
  lineOfPhrase,
  lockProblems,
  type Problem,
  sectionProblems,
  tierProblems,
  unclosedProblems,
} from './rules.ts';

export interface SpecFolder {
  /** Relative to the repository, as findings name it. */
  path: string;
  /** By file name. An Error is a file that exists but cannot be read. */
  files: ReadonlyMap<string, string | Error>;
}

interface Spec extends SpecFolder {
  artifacts: ReadonlyMap<string, Artifact>;
  skipped: readonly string[];
  nodes: readonly GraphNode[];
}

const DECLARES_TIER = ['requirements.md', 'bugfix.md', 'design.md'];

/** Runs every node's checks on a spec folder. `skipped` are the nodes whose artifacts may be absent. */
export function evaluateGate(
  folder: SpecFolder,
  skipped: readonly string[],
  nodes: readonly GraphNode[] = GRAPH.nodes,
): GateReport {
  const artifacts = new Map<string, Artifact>();
  for (const [name, text] of folder.files)
    if (name.endsWith('.md') && typeof text === 'string') artifacts.set(name, parseArtifact(text));
  const spec = { ...folder, artifacts, skipped, nodes };
  const tiers = [...artifacts].flatMap(
    ([name, artifact]) => (DECLARES_TIER.includes(name) && declaredTier(artifact)) || [],
  );
  const checked = nodes.filter(({ checks }) => checks.length > 0);
  return {
    findings: Object.fromEntries(
      checked.map((node) => [node.id, node.checks.flatMap((check) => run(check, node, spec))]),
    ),
    declaredTier: tiers.length > 0 ? Math.max(...tiers) : undefined,
  };
}

export function hasArtifact({ checks }: GraphNode, { files }: SpecFolder): boolean {
  return checks.some((check) => check.produces && filesOf(check).some((name) => files.has(name)));
}

function run(check: Check, node: GraphNode, spec: Spec): GateFinding[] {
  if (!check.file) return [{ file: spec.path, message: `${node.id} has a check that names no file` }];
  const leftNothing = (other: GraphNode): boolean => spec.skipped.includes(other.id) && !hasArtifact(other, spec);
  if (check.insteadOf && !spec.nodes.some((other) => other.id === check.insteadOf && leftNothing(other))) return [];

  const names = filesOf(check);
  const [name, second] = names.filter((candidate) => spec.files.has(candidate));
  const file = `${spec.path}/${name ?? names[0]}`;
  if (second) return [{ file, message: `${second} exists too; keep exactly one of them` }];
  if (!name) {
    const author = spec.nodes.find(({ checks }) => checks.some((other) => other.produces && other.file === check.file));
    if (node.optional || (author && leftNothing(author))) return [];
    return [{ file, message: `the file is missing${names[1] ? ` (${names[1]} would also do)` : ''}` }];
  }
  const artifact = spec.artifacts.get(name);
  if (!artifact) return [{ file, message: `the file cannot be read: ${errorText(spec.files.get(name))}` }];
  const problems = [
    ...(check.produces ? [lockProblems, tierProblems, diagramProblems].flatMap((rule) => rule(artifact)) : []),
    ...unclosedProblems(artifact),
    ...sectionProblems(artifact, check.sections),
    ...(check.ticked ? boxProblems(artifact) : []),
    ...carryProblems(check, artifact, spec),
  ];
  return problems.map((problem) => ({ file, ...problem }));
}

function carryProblems({ carries }: Check, artifact: Artifact, { artifacts }: Spec): Problem[] {
  if (!carries) return [];
  const line = artifact.headings.find(({ text }) => /security/i.test(text))?.line ?? 1;
  const upstream = [...artifacts].filter(([name]) => carries.from.split('|').includes(name));
  return upstream.flatMap(([name, source]) =>
    carries.phrases.flatMap((phrase) => {
      const named = lineOfPhrase(source, phrase);
      if (!named || lineOfPhrase(artifact, phrase)) return [];
      return { line, message: `"${phrase}" is in ${name}:${named}, and must be answered here` };
    }),
  );
}

export function formatFinding({ file, line, message }: GateFinding): string {
  return `${file}${line === undefined ? '' : `:${line}`}: ${message}`;
}
