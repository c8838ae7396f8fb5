import type { Artifact } from './artifact.ts';

export const PLAN_FILE = 'testing-plan.md';
export const RESULTS_HEADING = 'Verification results';

const RUN = '(?:run|ran|executed|verified|tested|started|done)';
const NOT_YET = new RegExp(
  [
    String.raw`\b(?:nothing|none|no (?:\w+ )?(?:checks?|tests?|commands?))(?: (?:has|have|was|were|is|are|been|yet))* ${RUN}\b`,
    String.raw`^(?:[\w ]{0,30}(?:\bnot|n't))(?: (?:yet|been))* ${RUN}(?: yet)?$`,
    '^(?:none|nothing|no results?|not)(?: yet| so far)$',
    '^(?:tbd|tba|todo|pending|n/a|none|no results?)$',
    String.raw`\b(?:to|will) be (?:filled|added|recorded|completed|${RUN})\b`,
  ].join('|'),
);

/** What is written under each heading of that name, with its fences. */
export function textUnder({ headings, shown }: Artifact, name: string): string {
  return headings
    .flatMap(({ text, body }) => (text === name ? shown.slice(...body) : []))
    .join('\n')
    .trim();
}

/** True if it says that nothing has run, and shows no command or result beside that. */
export function isPlaceholder(text: string): boolean {
  const sentences = text
    .toLowerCase()
    .replace(/[*_()]/g, '')
    .split(/[.!;:\n]+/)
    .map((sentence) => sentence.replace(/^[\s>-]+/, '').trim())
    .filter(Boolean);
  const rest = sentences.filter((sentence) => !NOT_YET.test(sentence));
  return (
    rest.length < sentences.length && !rest.some((sentence) => /`|~~~|\b(?:pass(?:ed|es)|exit(?:ed)?)\b/.test(sentence))
  );
}
