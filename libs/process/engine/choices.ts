import type { ProcessResult } from '../../domain/process/requests.ts';
import { expandSkipSet, findNode, PATH, positionOf } from '../graph.ts';
import { isSkipped } from '../state.ts';
import { readSelection } from '../words/checklist.ts';
import { readVerdict, signsOffSecurity } from '../words/read-verdict.ts';
import { type InputOf, result } from './types.ts';
import type { Walk } from './walk.ts';

const listed = (ids: string[]): string => ids.map((id) => `\`${id}\``).join(', ') || 'nothing';

export function onExecute(walk: Walk, { body, checklist, at }: InputOf<'execute'>, by: string): ProcessResult {
  const { state } = walk;
  if (state.parked?.reason !== 'selection') return result('ignored', 'already-selected');
  const { skips, optIns, refused } = readSelection(body, checklist);
  // A force can bring the checklist back.
  state.skips = Object.fromEntries(Object.entries(state.skips).filter(([, { via }]) => via !== 'selection'));
  state.optIns = {};
  for (const id of skips) state.skips[id] = { via: 'selection', by, reason: '', at };
  for (const id of optIns) state.optIns[id] = { by, at };
  if (skips.length > 0) walk.audit('graph.skips_declared', { via: 'selection', nodes: skips, actor: by });
  if (optIns.length > 0) walk.audit('graph.opt_ins_selected', { via: 'selection', nodes: optIns });
  for (const token of refused) walk.audit('graph.skips_rejected', { via: 'selection', token, why: 'not-skippable' });
  walk.audit('graph.frozen');
  const added = optIns.length > 0 ? ` Added: ${listed(optIns)}.` : '';
  const kept = refused.length > 0 ? ` ${refused.length} unticked row(s) named no phase that can be skipped.` : '';
  walk.comment(`**${by} chose the phases.** Skipped: ${listed(Object.keys(state.skips))}.${added}${kept}`);
  walk.leave('selected', by);
  return result('pass', 'selected');
}

export function onSkip(walk: Walk, { nodes, reason, at }: InputOf<'skip'>, by: string): ProcessResult {
  const accepted: string[] = [];
  const messages: string[] = [];
  for (const id of new Set(nodes.flatMap(expandSkipSet))) {
    const why = whyNotSkip(walk, id);
    if (why) {
      messages.push(`${id} ${why}`);
      walk.audit('graph.skips_rejected', { via: 'command', token: id, why });
    } else {
      accepted.push(id);
      walk.state.skips[id] = { via: 'command', by, reason, at };
    }
  }
  if (accepted.length === 0) return result('refused', 'nothing-to-skip', ...messages);
  walk.audit('graph.skips_declared', { via: 'command', nodes: accepted, actor: by, reason });
  walk.comment(`**${by} skipped ${listed(accepted)}.** The reason is in the event log and in \`graph-state.json\`.`);
  return result('pass', 'skipped', ...messages);
}

function whyNotSkip({ state }: Walk, id: string): string | undefined {
  const node = findNode(id);
  if (!node) return 'is not a node';
  if (node.required) return 'cannot be skipped';
  if (positionOf(id) <= positionOf(state.node)) return 'has been reached; force moves past it';
  return isSkipped(state, id) ? 'is already skipped' : undefined;
}

export function onForce(walk: Walk, { to, reason, at }: InputOf<'force'>, by: string): ProcessResult {
  const { state } = walk;
  const from = state.node;
  if (!PATH.some(({ id }) => id === to))
    return result('refused', 'unknown-node', `${to} is not one of ${PATH.map(({ id }) => id).join(', ')}`);
  if (!reason.trim()) return result('refused', 'no-reason', 'a force needs a reason');
  const bypassed = PATH.slice(positionOf(from), positionOf(to))
    .map(({ id }) => id)
    .filter((id) => !isSkipped(state, id));
  for (const id of bypassed) Object.assign(walk.visitOf(id), { outcome: 'forced', by, exitedAt: at });
  if (findNode(to)?.optIn) state.optIns[to] = { by, at };
  state.forced.push({ from, to, reason, by, at });
  walk.audit('graph.forced', { from, to, actor: by, reason });
  walk.comment(
    `**${by} forced the process from \`${from}\` to \`${to}\`.** Bypassed: ${listed(bypassed)}. The reason is in the event log and in \`graph-state.json\`.`,
  );
  walk.jumpTo(to);
  walk.visitOf(to).forced = true;
  return result('pass', 'forced', ...bypassed.map((id) => `bypassed ${id}`));
}

export function onFeedback(walk: Walk, input: InputOf<'feedback'>, login: string): ProcessResult {
  const { state, node } = walk;
  const { parked } = state;
  if (!parked || parked.reason === 'selection') return result('ignored', 'no-open-gate');
  // A comment found late answered something else. A tracker's times are in whole seconds.
  if (input.writtenAt < Math.floor(parked.since / 1000) * 1000) return result('ignored', 'before-gate');

  const verdict = readVerdict(input.body, input.reviewState);
  const isChanges = verdict === 'changes-requested';
  const isClear = isChanges || (parked.reason === 'sign-off' ? signsOffSecurity(input.body) : verdict !== 'unclear');
  if (!isClear) return result('ignored', 'unclear');
  const outcome = parked.reason === 'sign-off' && !isChanges ? 'signed-off' : verdict;
  walk.audit('graph.gate_answered', { gate: parked.reason, outcome, actor: login });

  if (parked.reason === 'escalation') {
    state.parked = undefined;
    if (!isChanges) walk.visit.roundsEndedBy = login;
    const next = isChanges ? 'wants the rounds to go on' : 'ended the rounds; claim the step once it is logged';
    walk.tellAgent(`At ${node.id}, ${login} ${next}.`);
  } else if (isChanges) {
    const target = node.changesGoTo ?? 'implementation';
    if (node.approves) Object.assign(walk.visit, { outcome: verdict, by: login, exitedAt: input.at });
    walk.audit('graph.advanced', { to: target, outcome: verdict });
    walk.tellAgent(`${login} requested changes at ${node.id}. Note them in the execution log, and make them.`);
    walk.jumpTo(target);
  } else if (parked.reason === 'sign-off') {
    state.signOff = { by: login, at: input.at };
    walk.goOn();
  } else if (verdict !== 'unclear') {
    if (node.approves === 'spec') state.risk.agreed = state.risk.declared;
    walk.leave(verdict, login);
  }
  return result('pass', outcome);
}
