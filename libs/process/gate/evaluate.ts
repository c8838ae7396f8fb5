import { distance } from 'fastest-levenshtein';
import { foldName } from '../../config/near-miss.ts';
import type { GateFinding, GateReport } from '../../domain/process/requests.ts';
import { digestOf } from '../../domain/versions.ts';
import { errorText } from '../../text/error-text.ts';
import { type Check, filesOf, GRAPH, type GraphNode } from '../graph.ts';
import { type Artifact, parseArtifact } from './artifact.ts';
import { isPlaceholder, PLAN_FILE, RESULTS_HEADING, textUnder } from './results.ts';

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
  const plan = artifacts.get(PLAN_FILE);
  const checked = nodes.filter(({ checks }) => checks.length > 0);
  return {
    findings: Object.fromEntries(
      checked.map((node) => [node.id, node.checks.flatMap((check) => run(check, node, spec))]),
    ),
    declaredTier: tiers.length > 0 ? Math.max(...tiers) : undefined,
    results: plan && { digest: digestOf(textUnder(plan, RESULTS_HEADING)), isPlanned: plan.untickedBoxes.length > 0 },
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
    ...(check.results ? resultProblems(artifact, check.sections) : []),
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

interface Problem {
  line: number;
  message: string;
}

const DIAGRAM_TYPE =
  /^(graph|flowchart|(sequence|class|state|er|requirement)Diagram|journey|gantt|pie|quadrantChart|gitGraph|mindmap|timeline|zenuml|kanban|C4\w+|sankey|xychart|block|packet|architecture|radar|treemap)\b/;

function lockProblems({ frontMatter: { problem, fields } }: Artifact): Problem[] {
  if (problem) return [problem];
  const status = fields.get('status');
  if (status?.value === 'approved') return [];
  const found = status ? `it says "${status.value}"` : 'it has no status';
  return [
    { line: status?.line ?? 1, message: `not locked: the front matter must say "status: approved", and ${found}` },
  ];
}

function declaredTier({ frontMatter }: Artifact): number | undefined {
  const value = frontMatter.fields.get('riskTier')?.value ?? '';
  return /^[1-5]$/.test(value) ? Number(value) : undefined;
}

function tierProblems(artifact: Artifact): Problem[] {
  const { fields } = artifact.frontMatter;
  for (const [name, { line }] of fields)
    if (name !== 'riskTier' && foldName(name) === 'risktier')
      return [{ line, message: `${name} is not read; write riskTier` }];
  const field = fields.get('riskTier');
  if (!field || /^(|~|null)$/.test(field.value) || declaredTier(artifact)) return [];
  return [{ line: field.line, message: `riskTier must be 1, 2, 3, 4 or 5, not "${field.value}"` }];
}

function sectionProblems({ headings }: Artifact, wanted: readonly string[]): Problem[] {
  return wanted.flatMap((text) => {
    const matches = headings.filter((heading) => heading.text === text);
    if (matches.some(({ hasBody }) => hasBody)) return [];
    if (matches[0]) return { line: matches[0].line, message: `the section "${text}" is empty` };
    const gap = (other: string): number =>
      distance(text.toLowerCase(), other.toLowerCase()) / Math.max(text.length, other.length);
    const [nearest] = headings.toSorted((a, b) => gap(a.text) - gap(b.text));
    const hint = nearest ? `the nearest is "${nearest.text}"` : 'the file has no headings';
    return { line: nearest?.line ?? 1, message: `the heading "${text}" is missing; ${hint}` };
  });
}

function resultProblems(artifact: Artifact, sections: readonly string[]): Problem[] {
  return sections
    .filter((name) => isPlaceholder(textUnder(artifact, name)))
    .map((name) => ({
      line: artifact.headings.find(({ text }) => text === name)?.line ?? 1,
      message: `"${name}" says that nothing has run; record each command in backticks, and what it printed`,
    }));
}

function boxProblems({ untickedBoxes }: Artifact): Problem[] {
  return untickedBoxes.map(({ line, text }) => ({ line, message: `unticked: ${text.slice(0, 100)}` }));
}

/** An open fence or comment would hide every heading and box after it. */
function unclosedProblems({ fences, openCommentLine }: Artifact): Problem[] {
  return [
    ...fences.flatMap(({ line, isClosed }) => (isClosed ? [] : { line, message: 'this code fence is never closed' })),
    ...(openCommentLine ? [{ line: openCommentLine, message: 'this comment is never closed' }] : []),
  ];
}

function diagramProblems({ fences }: Artifact): Problem[] {
  return fences.flatMap(({ line, language, content }) => {
    if (language !== 'mermaid') return [];
    const diagram = content
      .replace(/^\s*---\n[\s\S]*?\n---\n/, '')
      .replace(/%%\{[\s\S]*?\}%%|^\s*%%.*$/gm, '')
      .trim();
    if (!diagram) return { line, message: 'this Mermaid block is empty' };
    if (!DIAGRAM_TYPE.test(diagram))
      return { line, message: 'this Mermaid block must open with a diagram type, such as flowchart' };
    return /[[({]"[^"\n]*`/.test(diagram) ? { line, message: 'a quoted Mermaid label holds a backtick' } : [];
  });
}

/** The line where a phrase first appears: in any case, singular or plural, hyphenated or wrapped. */
function lineOfPhrase({ shown }: Artifact, phrase: string): number | undefined {
  const text = shown.join('\n');
  const index = text.search(new RegExp(phrase.replace(/y$/, '(?:y|ies)').replaceAll(' ', '[\\s-]+'), 'i'));
  return index < 0 ? undefined : text.slice(0, index).split('\n').length;
}
