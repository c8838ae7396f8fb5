import { createHash } from 'node:crypto';
import { foldName } from '../../config/near-miss.ts';
import type { ProcessResult } from '../../domain/process/requests.ts';
import type { Visit } from '../../domain/process/state.ts';
import { type InputOf, result } from './types.ts';
import type { Walk } from './walk.ts';

type Round = Visit['rounds'][number];

const UNAVAILABLE_IN_A_ROW = 3;

export function onRound(walk: Walk, { critic, findings, at }: InputOf<'round'>): ProcessResult {
  const { node, visit, policy } = walk;
  if (walk.state.parked) return result('refused', 'parked', `${node.id} is waiting for a person`);
  const kind = critic === undefined ? 'self' : 'critic';
  if (node.rounds !== kind) return result('refused', 'not-current', `${node.id} takes no ${kind} review rounds`);
  if (critic !== undefined && !policy.critics.includes(critic))
    return result('refused', 'unknown-critic', `${critic} is not an enabled critic on the default branch`);

  const digests = findings === 'unavailable' ? [] : [...new Set(findings.map(digest))];
  const outcome = findings === 'unavailable' ? findings : classify(walk, digests);
  const reviewer = critic ?? 'self';
  visit.rounds.push({ reviewer, outcome, findings: digests, at });
  walk.audit('graph.round_recorded', { reviewer, outcome, findings: digests.length });

  const outages = visit.rounds.length - 1 - visit.rounds.findLastIndex(counts);
  const isDown = outages > 0 && outages % UNAVAILABLE_IN_A_ROW === 0;
  if (outcome !== 'escalated' && !isDown) return result('pass', outcome, ...roundsOwed(walk));
  const cause = isDown
    ? `The reviewer was unavailable ${outages} times in a row`
    : 'A finding came back after it was raised';
  walk.audit('graph.escalated', { attempts: visit.rounds.length, repeated: !isDown });
  walk.comment(
    `**\`${node.id}\` needs a decision.** ${cause}. Comment \`approved\` to end these rounds, or \`changes requested\` to go on with them.`,
    'conflict-escalated',
  );
  walk.park('escalation');
  return result('escalated', outcome, `${cause}; a person has been asked`);
}

/** Empty once the current node has had its rounds. */
export function roundsOwed({ node, visit, policy }: Walk): string[] {
  if (!node.rounds || visit.roundsEndedBy || (node.rounds === 'critic' && policy.critics.length === 0)) return [];
  const wanted = node.rounds === 'self' ? policy.selfReviewCount : policy.criticReviewCount;
  const counted = visit.rounds.filter(counts);
  const last = counted.at(-1)?.outcome;
  if (last === 'escalated') return ['a finding came back, and a person asked for another round'];
  if (counted.length >= wanted || (policy.stopOnNoNewFindings && last === 'zero')) return [];
  return [`${counted.length} of ${wanted} ${node.rounds} review rounds are recorded`];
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
