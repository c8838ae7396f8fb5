import { createHash } from 'node:crypto';
import { foldName } from '../../config/near-miss.ts';
import type { ProcessResult } from '../../domain/process/requests.ts';
import type { Visit } from '../../domain/process/state.ts';
import { formatFinding } from '../gate/evaluate.ts';
import { findNode, PATH, positionOf } from '../graph.ts';
import { assessChange, declareTier, needsApproval } from './risk.ts';
import { type InputOf, result } from './types.ts';
import type { Walk } from './walk.ts';

const MAX_BLOCKS = 3;

export function onClaim(walk: Walk, { node: claimed, report }: InputOf<'claim'>): ProcessResult {
  const { state, node } = walk;
  if (claimed !== node.id || node.terminal) {
    const isPast = findNode(claimed) && positionOf(claimed) <= positionOf(node.id);
    return result('refused', isPast ? 'already-past' : 'not-current', `the work item is at ${node.id}`);
  }
  if (state.parked) return result('wait', state.parked.reason, `${node.id} is waiting for a person`);

  declareTier(state, report.declaredTier, walk.policy);
  assessChange(state, report.changedPaths, walk.policy);
  // What passed before must still pass: an artifact cannot be emptied once its gate is behind.
  const judged = PATH.filter(({ id }) => id === node.id || state.visits[id]?.outcome === 'pass');
  const findings = judged.flatMap(
    ({ id }) => report.findings[id]?.map(formatFinding) ?? `the gate did not check ${id}`,
  );
  const messages = [...new Set(findings), ...roundsOwed(walk)];
  if (messages.length > 0) return block(walk, messages);
  // The tier may have risen since a spec went by unapproved.
  const waived = PATH.find(
    (gate) => state.visits[gate.id]?.outcome === 'not-required' && needsApproval(gate, state, walk.policy),
  );
  if (waived) {
    walk.audit('graph.advanced', { to: waived.id, outcome: 'tier-raised' });
    walk.jumpTo(waived.id);
    return result('wait', 'approval', `the risk tier has risen, so ${waived.id} now needs a person`);
  }
  walk.leave('pass');
  return state.node === node.id ? result('wait', 'sign-off', 'a person must sign off security') : result('pass');
}

/** A block never parks: the agent may still mend it. People hear once that it seems stuck. */
function block(walk: Walk, messages: string[]): ProcessResult {
  const { visit, node } = walk;
  const summary = messages.join('\n').slice(0, 2000);
  const repeated = summary === visit.lastBlock;
  visit.lastBlock = summary;
  visit.blocks += 1;
  walk.audit('graph.blocked', { findings: messages.length });
  if (!repeated && visit.blocks < MAX_BLOCKS) return { status: 'block', reason: '', messages };
  if (!visit.isEscalated) {
    visit.isEscalated = true;
    walk.audit('graph.escalated', { attempts: visit.blocks, repeated });
    walk.comment(
      `**The gate has blocked \`${node.id}\` ${visit.blocks} times.** \`the-loop check ${walk.state.id}\` shows what it finds, and \`the-loop graph force\` moves past it.`,
      'conflict-escalated',
    );
  }
  return { status: 'escalated', reason: '', messages };
}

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
function roundsOwed({ node, visit, policy }: Walk): string[] {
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
