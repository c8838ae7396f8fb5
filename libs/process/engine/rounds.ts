import { createHash } from 'node:crypto';
import { foldName } from '../../config/near-miss.ts';
import type { CriticVerdict } from '../../critics/findings.ts';
import type { ProcessResult } from '../../domain/process/requests.ts';
import type { CriticFinding, Visit } from '../../domain/process/state.ts';
import { findingsText } from '../words/request.ts';
import { isUnreviewed, openFindings } from './standing.ts';
import { type InputOf, result } from './types.ts';
import type { Walk } from './walk.ts';

type Round = Visit['rounds'][number];

const UNAVAILABLE_IN_A_ROW = 3;
/** More are found again by a later round. */
const MOST_OPEN = 50;
const LONGEST_FINDING = 400;

export function onSelfRound(walk: Walk, { findings }: InputOf<'self-round'>): ProcessResult {
  const refusal = whyNoRound(walk, 'self');
  if (refusal) return refusal;
  const digests = [...new Set(findings.map(digest))];
  return record(walk, 'self', digests, classify(walk, digests));
}

export function onCriticRound(walk: Walk, input: InputOf<'critic-round'>): ProcessResult {
  const { state, node, visit, policy } = walk;
  const { critic, verdict, reviewed } = input;
  const refusal = whyNoRound(walk, 'critic');
  if (refusal) return refusal;
  if (verdict === 'unavailable') return record(walk, critic, [], verdict);

  const waived = state.findings.flatMap((finding) => (finding.waivedBy ? finding.digest : []));
  const found = new Map(verdict.findings.map((text) => [digest(text), text]));
  for (const each of waived) found.delete(each);
  const open = openFindings(state, node.id);
  const repeated = open.filter((finding) => found.has(finding.digest) || verdict.open.includes(finding.number));
  const fixed = open.filter((finding) => !repeated.includes(finding) && isFixed(finding, input, verdict, found.size));
  for (const finding of repeated) finding.seenIn = reviewed?.change;
  state.findings = state.findings.filter((finding) => !fixed.includes(finding));
  for (const [id, text] of found) {
    if (open.some((finding) => finding.digest === id) || openFindings(state, node.id).length >= MOST_OPEN) continue;
    const finding = { number: ++state.lastFinding, node: node.id, critic, digest: id, seenIn: reviewed?.change };
    state.findings.push({ ...finding, text: text.slice(0, LONGEST_FINDING) });
  }
  visit.reviewed = reviewed && (reviewed[node.covers ?? 'code'] ?? '');

  const digests = [...new Set([...found.keys(), ...repeated.map((finding) => finding.digest)])];
  // A finding in new words is no repeat that we could tell, but it outlasts the rounds.
  const isStuck = open.length > fixed.length && visit.rounds.filter(counts).length + 1 >= policy.criticReviewCount;
  return record(
    walk,
    critic,
    digests,
    isStuck && policy.escalateOnRepeatFinding ? 'escalated' : classify(walk, digests),
  );
}

/** Nothing is fixed in work that has not changed. A critic that merely finds nothing speaks only of its own findings. */
function isFixed(
  { number, critic, seenIn }: CriticFinding,
  round: InputOf<'critic-round'>,
  verdict: CriticVerdict,
  foundCount: number,
): boolean {
  if (!round.shown.includes(number) || seenIn === round.reviewed?.change) return false;
  const isClean = verdict.isClean || (verdict.findings.length > 0 && foundCount === 0);
  return verdict.fixed.includes(number) || (isClean && critic === round.critic);
}

export function whyNoRound(
  { state, node }: Pick<Walk, 'state' | 'node'>,
  kind: 'self' | 'critic',
): ProcessResult | undefined {
  if (node.rounds !== kind) return result('refused', 'not-current', `${node.id} takes no ${kind} review rounds`);
  return state.parked && result('refused', 'parked', `${node.id} is waiting for a person`);
}

function record(walk: Walk, reviewer: string, findings: string[], outcome: Round['outcome']): ProcessResult {
  const { state, node, visit } = walk;
  visit.rounds.push({ reviewer, outcome, findings, at: walk.at });
  walk.audit('graph.round_recorded', { reviewer, outcome, findings: findings.length });

  const outages = visit.rounds.length - 1 - visit.rounds.findLastIndex(counts);
  const isDown = outages > 0 && outages % UNAVAILABLE_IN_A_ROW === 0;
  if (outcome !== 'escalated' && !isDown) return result('pass', outcome, ...roundsOwed(walk));
  const cause = isDown
    ? `The reviewer was unavailable ${outages} times in a row`
    : 'A finding came back, or has not been fixed';
  const hasOpen = openFindings(state, node.id).length > 0;
  walk.audit('graph.escalated', { attempts: visit.rounds.length, repeated: !isDown });
  walk.comment(
    `**\`${node.id}\` needs a decision.** ${cause}. Comment \`approved\` to ${hasOpen ? 'waive its open findings and ' : ''}end these rounds, or \`changes requested\` to go on with them.${hasOpen ? `\n\n${findingsText(state)}` : ''}`,
    'conflict-escalated',
  );
  walk.park('escalation');
  return result('escalated', outcome, `${cause}; a person has been asked`);
}

/** Empty once the current node has had its rounds, and none of their findings is open. */
export function roundsOwed(walk: Walk): string[] {
  const { state, node } = walk;
  const open = openFindings(state, node.id).map(({ number, text }) => `finding ${number} is open: ${text}`);
  const missing = roundsMissing(walk);
  if (missing) return [missing, ...open];
  if (open.length > 0) return [...open, 'fix each, push, and run its critic again; only a person can waive one'];
  return isUnreviewed(node, state) ? ['the work has changed since the last round; run a critic again'] : [];
}

function roundsMissing({ node, visit, policy }: Walk): string | undefined {
  if (!node.rounds || visit.roundsEndedBy || (node.rounds === 'critic' && policy.critics.length === 0))
    return undefined;
  const wanted = node.rounds === 'self' ? policy.selfReviewCount : policy.criticReviewCount;
  const counted = visit.rounds.filter(counts);
  const last = counted.at(-1)?.outcome;
  if (last === 'escalated') return 'a finding came back, and a person asked for another round';
  if (counted.length >= wanted || (policy.stopOnNoNewFindings && last === 'zero')) return undefined;
  return `${counted.length} of ${wanted} ${node.rounds} review rounds are recorded`;
}

function counts({ outcome }: Round): boolean {
  return outcome !== 'unavailable';
}

function classify({ visit, policy }: Walk, digests: string[]): Round['outcome'] {
  const earlier = new Set(visit.rounds.flatMap(({ findings }) => findings));
  if (policy.escalateOnRepeatFinding && digests.some((finding) => earlier.has(finding))) return 'escalated';
  return digests.every((finding) => earlier.has(finding)) ? 'zero' : 'new-findings';
}

/** A finding is the same after its line has moved. */
function digest(finding: string): string {
  const words = foldName(finding.replace(/(?::|\bline )\d+/gi, ''));
  return createHash('sha256').update(words).digest('hex').slice(0, 12);
}
