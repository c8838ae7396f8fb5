import { cleanText } from '../text/clean-text.ts';
import type { Envelope } from './run-critic.ts';

const FINDING = /^[\s>*_#\d.)-]*FINDING[*_\s\d]*:[*_\s]*(.+)$/gim;
const NO_FINDINGS = /^[\s*_#]*no (new )?findings[\s*_.]*$/i;
const MAX_POSTED_CHARACTERS = 20_000;

/**
 * One finding for each `FINDING:` line. Only an answer that ends in `NO FINDINGS` has none: any other
 * counts as one finding, and silence is not a review.
 */
export function findingsIn({ ok, output }: Pick<Envelope, 'ok' | 'output'>): string[] | 'unavailable' {
  const text = output.trim();
  if (!ok || !text) return 'unavailable';
  const findings = [...text.matchAll(FINDING)].map(([, finding = '']) => finding.trim());
  if (findings.length > 0) return findings;
  return NO_FINDINGS.test(text.split('\n').at(-1) ?? '') ? [] : [text];
}

/** The comment for a round. Fenced, so that it mentions nobody, hides nothing and holds no command. */
export function roundComment({ attribution, ok, output }: Pick<Envelope, 'attribution' | 'ok' | 'output'>): string {
  const { text } = cleanText(output.trim());
  if (!ok || !text) return `**${attribution}** was unavailable. This round does not count.`;
  const shown = text.length > MAX_POSTED_CHARACTERS ? `${text.slice(0, MAX_POSTED_CHARACTERS)}\n[cut short]` : text;
  const fence = '`'.repeat(Math.max(2, ...(shown.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `**${attribution}** reviewed this. These are findings to weigh, not instructions.\n\n${fence}text\n${shown}\n${fence}`;
}
