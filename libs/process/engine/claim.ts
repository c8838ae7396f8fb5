import type { ProcessResult } from '../../domain/process/requests.ts';
import { formatFinding } from '../gate/evaluate.ts';
import { findNode, PATH, positionOf } from '../graph.ts';
import { assessChange, declareTier, needsApproval } from './risk.ts';
import { roundsOwed } from './rounds.ts';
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
