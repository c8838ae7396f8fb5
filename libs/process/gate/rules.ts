import { distance } from 'fastest-levenshtein';
import { foldName } from '../../config/near-miss.ts';
import type { Artifact } from './artifact.ts';

export interface Problem {
  line: number;
  message: string;
}

const DIAGRAM_TYPE =
  /^(graph|flowchart|(sequence|class|state|er|requirement)Diagram|journey|gantt|pie|quadrantChart|gitGraph|mindmap|timeline|zenuml|kanban|C4\w+|sankey|xychart|block|packet|architecture|radar|treemap)\b/;

export function lockProblems({ frontMatter: { problem, fields } }: Artifact): Problem[] {
  if (problem) return [problem];
  const status = fields.get('status');
  if (status?.value === 'approved') return [];
  const found = status ? `it says "${status.value}"` : 'it has no status';
  return [
    { line: status?.line ?? 1, message: `not locked: the front matter must say "status: approved", and ${found}` },
  ];
}

export function declaredTier({ frontMatter }: Artifact): number | undefined {
  const value = frontMatter.fields.get('riskTier')?.value ?? '';
  return /^[1-5]$/.test(value) ? Number(value) : undefined;
}

export function tierProblems(artifact: Artifact): Problem[] {
  const { fields } = artifact.frontMatter;
  for (const [name, { line }] of fields)
    if (name !== 'riskTier' && foldName(name) === 'risktier')
      return [{ line, message: `${name} is not read; write riskTier` }];
  const field = fields.get('riskTier');
  if (!field || /^(|~|null)$/.test(field.value) || declaredTier(artifact)) return [];
  return [{ line: field.line, message: `riskTier must be 1, 2, 3, 4 or 5, not "${field.value}"` }];
}

export function sectionProblems({ headings }: Artifact, wanted: readonly string[]): Problem[] {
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

export function boxProblems({ untickedBoxes }: Artifact): Problem[] {
  return untickedBoxes.map(({ line, text }) => ({ line, message: `unticked: ${text.slice(0, 100)}` }));
}

/** An open fence or comment would hide every heading and box after it. */
export function unclosedProblems({ fences, openCommentLine }: Artifact): Problem[] {
  return [
    ...fences.flatMap(({ line, isClosed }) => (isClosed ? [] : { line, message: 'this code fence is never closed' })),
    ...(openCommentLine ? [{ line: openCommentLine, message: 'this comment is never closed' }] : []),
  ];
}

export function diagramProblems({ fences }: Artifact): Problem[] {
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
export function lineOfPhrase({ shown }: Artifact, phrase: string): number | undefined {
  const text = shown.join('\n');
  const index = text.search(new RegExp(phrase.replace(/y$/, '(?:y|ies)').replaceAll(' ', '[\\s-]+'), 'i'));
  return index < 0 ? undefined : text.slice(0, index).split('\n').length;
}
