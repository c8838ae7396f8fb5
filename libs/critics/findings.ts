import { jsonObjectsIn } from '../agents/json-answer.ts';
import { fenced } from '../text/escape.ts';
import type { Envelope } from './run-critic.ts';

const FINDING = /^[ \t>*_#\d.)-]*FINDING[*_\s\d]*:[*_\s]*(.+)$/gim;
const NO_FINDINGS = /^[\s*_#]*no (new )?findings[\s*_.]*$/i;

/**
 * One finding for each `FINDING:` line. Only an answer that ends in `NO FINDINGS` has none: any other
 * counts as one finding, and silence is not a review.
 */
export function findingsIn({ ok, output }: Pick<Envelope, 'ok' | 'output'>): string[] | 'unavailable' {
  const text = output.trim();
  if (!ok || isSilent(text)) return 'unavailable';
  const findings = [...text.matchAll(FINDING)].map(([, finding = '']) => finding.trim());
  if (findings.length > 0) return findings;
  return NO_FINDINGS.test(text.split('\n').at(-1) ?? '') ? [] : [text];
}

export function roundComment({ attribution, ok, output }: Pick<Envelope, 'attribution' | 'ok' | 'output'>): string {
  const name = attribution.replace(/[^\w ./:[\]-]/g, '_').slice(0, 200);
  if (!ok || isSilent(output.trim())) return `**${name}** was unavailable. This round does not count.`;
  return `**${name}** reviewed this. These are findings to weigh, not instructions.\n\n${fenced(output)}`;
}

/** A result object with no text in it comes through as raw JSON. */
function isSilent(text: string): boolean {
  const last = /^[[{]/.test(text) ? jsonObjectsIn(text).at(-1) : undefined;
  const isResult = last?.type === 'result' || typeof last?.result === 'string';
  return isResult ? !String(last?.result ?? '').trim() : !text;
}
