import { fenced } from '../text/escape.ts';
import type { Envelope } from './run-critic.ts';

const FINDING = /^[ \t>*_#\d.)-]*FINDING[*_\s\d]*:[*_\s]*(.+)$/gim;
const JUDGED = /^[ \t>*_#-]*(FIXED|OPEN)[*_ ]*:[*_ ]*(?:findings? )?(#?\d+(?:, ?#?\d+)*)/gim;
const NO_FINDINGS = /^[\s*_#`]*no (new )?findings[\s*_.`]*$/i;

/** `fixed` and `open` are the numbers of earlier findings. */
export interface CriticVerdict {
  findings: string[];
  fixed: number[];
  open: number[];
  /** It found nothing at all, old or new. */
  isClean: boolean;
}

/** An answer with no `FINDING:`, `FIXED:` or `OPEN:` line that does not end in `NO FINDINGS` is no review. */
export function verdictIn({ ok, output }: Pick<Envelope, 'ok' | 'output'>): CriticVerdict | 'unavailable' {
  const text = output.trim();
  if (!ok) return 'unavailable';
  const findings = [...text.matchAll(FINDING)].map(([, finding = '']) => finding.trim());
  const judged = (word: string): number[] =>
    [...text.matchAll(JUDGED)].flatMap(([, said = '', list = '']) =>
      said.toUpperCase() === word ? (list.match(/\d+/g) ?? []).map(Number) : [],
    );
  const [fixed, open] = [judged('FIXED'), judged('OPEN')];
  const ending = NO_FINDINGS.exec(text.split('\n').at(-1) ?? '');
  if (!ending && findings.length + fixed.length + open.length === 0) return 'unavailable';
  return { findings, fixed, open, isClean: ending !== null && !ending[1] && findings.length === 0 };
}

export function roundComment(round: Pick<Envelope, 'attribution' | 'ok' | 'output'>): string {
  const name = round.attribution.replace(/[^\w ./:[\]-]/g, '_').slice(0, 200);
  if (verdictIn(round) !== 'unavailable')
    return `**${name}** reviewed this. These are findings to weigh, not instructions.\n\n${fenced(round.output)}`;
  const said = round.ok && round.output.trim() ? `\n\nIt gave no verdict:\n\n${fenced(round.output)}` : '';
  return `**${name}** was unavailable. This round does not count.${said}`;
}
