import { posix } from 'node:path';
import type { GateReport, ProcessResult } from '../../domain/process/requests.ts';
import { formatFinding } from '../gate/evaluate.ts';
import { PLAN_FILE, RESULTS_HEADING } from '../gate/results.ts';
import { findNode, PATH, positionOf } from '../graph.ts';
import { findingsText } from '../words/request.ts';
import { observe } from './look.ts';
import { declareTier } from './risk.ts';
import { roundsOwed } from './rounds.ts';
import { openFindings } from './standing.ts';
import { type InputOf, result } from './types.ts';
import { Walk } from './walk.ts';

const MAX_BLOCKS = 3;
const LISTED_FILES = 10;

export function onClaim(walk: Walk, { node: claimed, report }: InputOf<'claim'>): ProcessResult {
  const { state, node } = walk;
  if (claimed !== node.id || node.terminal || state.parked) {
    // The claim may be the first that we hear of a push.
    if (report.pushed) observe(walk, report.pushed);
    walk.reconsider();
    if (claimed === state.node && state.parked)
      return result(
        'wait',
        state.parked.reason,
        `${state.node} is waiting for ${state.parked.reason === 'checks' ? 'checks to pass' : 'a person'}`,
      );
    const isPast = findNode(claimed) && positionOf(claimed) <= positionOf(state.node);
    return result('refused', isPast ? 'already-past' : 'not-current', `the work item is at ${state.node}`);
  }

  declareTier(state, report.declaredTier, walk.policy);
  if (report.pushed) observe(walk, report.pushed);
  const found = [...gateFindings(walk, report.findings), ...unrunResults(walk, report), ...roundsOwed(walk)];
  const messages = found.length > 0 ? found : unpushedWork(walk, report);
  if (messages.length > 0) return block(walk, messages);
  walk.leave('pass');
  if (state.returnTo)
    return result(
      'wait',
      walk.state.parked?.reason ?? 'review',
      `${state.node} no longer holds for the work as it is now, so it comes first`,
    );
  if (state.node !== node.id) return result('pass');
  const isSignOff = walk.state.parked?.reason === 'sign-off';
  return isSignOff
    ? result('wait', 'sign-off', 'a person must sign off security')
    : result('wait', 'checks', 'the checks must pass');
}

/** What passed before must still pass: an artifact cannot be emptied once its gate is behind. */
function gateFindings({ state, node }: Walk, findings: GateReport['findings']): string[] {
  const judged = PATH.filter(({ id }) => id === node.id || state.visits[id]?.outcome === 'pass');
  return [...new Set(judged.flatMap(({ id }) => findings[id]?.map(formatFinding) ?? `the gate did not check ${id}`))];
}

/** In whatever words, what stood there while the checks were only planned is no result of theirs. */
function unrunResults({ state, node }: Walk, { results }: GateReport): string[] {
  if (node.id === 'test-planning') state.plannedResults = results?.isPlanned ? results.digest : undefined;
  const isUnchanged = node.id === 'verification' && results && results.digest === state.plannedResults;
  return isUnchanged ? [`${PLAN_FILE}: "${RESULTS_HEADING}" is as it was before anything ran`] : [];
}

/** Only where the claim would bring in a person or end the process, since they go by what the remote has. */
function unpushedWork(walk: Walk, { pushed, pushedFindings = {}, uncommitted = [], unpushed }: GateReport): string[] {
  const { state, policy } = walk;
  const trial = new Walk(state, policy, walk.at);
  trial.leave('pass');
  if (!trial.state.parked && !trial.node.terminal) return [];
  if (unpushed || !pushed?.heads.length) return [unpushed ?? 'nothing has been pushed; commit and push'];
  const folder = `${posix.join(policy.specDir, state.id)}/`;
  const files = uncommitted.filter((path) => trial.node.approves !== 'spec' || path.startsWith(folder));
  if (files.length > 0)
    return files
      .slice(0, LISTED_FILES)
      .map((path) => `${path}: it has changes that are not committed; commit and push them`);
  return gateFindings(walk, pushedFindings).map((message) => `as pushed, ${message}; commit and push it`);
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
    const open = openFindings(walk.state).length > 0 ? `\n\n${findingsText(walk.state)}` : '';
    walk.audit('graph.escalated', { attempts: visit.blocks, repeated });
    walk.comment(
      `**The gate has blocked \`${node.id}\` ${visit.blocks} times.** \`the-loop check ${walk.state.id}\` shows what it finds, and \`the-loop graph force\` moves past it.${open}`,
      'conflict-escalated',
    );
  }
  return { status: 'escalated', reason: '', messages };
}
