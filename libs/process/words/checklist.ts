import { parseArtifact } from '../gate/artifact.ts';
import { expandSkipSet, findNode, PATH } from '../graph.ts';

export const CHECKLIST_MARKER = '<!-- the-loop:phase-selection -->';

const ROW = /^\s*[-*+]\s+\[([ xX]?)\]\s+`?([\w-]+)/;

export interface Selection {
  skips: string[];
  optIns: string[];
  /** Unticked rows that name something which cannot be skipped, or nothing that we know. */
  refused: string[];
}

export function checklistText(executeKeyword: string): string {
  const rows = PATH.filter(({ required }) => !required).map(
    ({ id, optIn, description }) => `- [${optIn ? ' ' : 'x'}] \`${id}\`: ${description}`,
  );
  return [
    `**Which phases does this need?** Untick any to skip, then comment \`${executeKeyword}\`. Rows in that comment replace this list.`,
    rows.join('\n'),
    CHECKLIST_MARKER,
  ].join('\n\n');
}

/** Rows in the reply replace the checklist. Unticked is skipped, and unlisted is kept. */
export function readSelection(reply: string, checklist: string): Selection {
  const ticks = new Map<string, boolean>();
  for (const { token, isTicked } of rowsIn(namesPhases(reply) ? reply : checklist))
    for (const id of expandSkipSet(token)) ticks.set(id, isTicked);

  const selection: Selection = { skips: [], optIns: [], refused: [] };
  for (const [id, isTicked] of ticks) {
    const node = findNode(id);
    if (node?.optIn) selection.optIns.push(...(isTicked ? [id] : []));
    else if (!isTicked) selection[node && !node.required ? 'skips' : 'refused'].push(id);
  }
  return selection;
}

export function namesPhases(reply: string): boolean {
  return rowsIn(reply).some(({ token }) => expandSkipSet(token).some(findNode));
}

/** Rows that are quoted, fenced or commented out are not a choice. */
function rowsIn(markdown: string): { token: string; isTicked: boolean }[] {
  return parseArtifact(markdown).prose.flatMap((line) => {
    const [, box = '', token] = ROW.exec(line) ?? [];
    return token ? { token: token.toLowerCase(), isTicked: box.trim() !== '' } : [];
  });
}
