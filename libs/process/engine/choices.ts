import type { ProcessResult } from '../../domain/process/requests.ts';
import { expandSkipSet, findNode, PATH, positionOf } from '../graph.ts';
import { isSkipped } from '../state.ts';
import { readSelection } from '../words/checklist.ts';
import { FINAL_GATE, SIGN_OFF } from './standing.ts';
import { type InputOf, result } from './types.ts';
import type { Walk } from './walk.ts';

const listed = (ids: string[]): string => ids.map((id) => `\`${id}\``).join(', ') || 'nothing';

export function onExecute(
  walk: Walk,
  { body, checklist, editors = {}, barred = [], at }: InputOf<'execute'>,
  by: string,
): ProcessResult {
  const { state } = walk;
  if (state.parked?.reason !== 'selection') return result('ignored', 'already-selected');
  const { refused, ...chosen } = readSelection(body, checklist);
  const counted = (ids: string[]): string[] => ids.filter((id) => !barred.includes(id));
  const [skips, optIns] = [counted(chosen.skips), counted(chosen.optIns)];
  // A force can bring the checklist back.
  state.skips = Object.fromEntries(Object.entries(state.skips).filter(([, { via }]) => via !== 'selection'));
  state.optIns = {};
  for (const id of skips) state.skips[id] = { via: 'selection', by: editors[id] ?? by, reason: '', at };
  for (const id of optIns) state.optIns[id] = { by: editors[id] ?? by, at };
  if (skips.length > 0) walk.audit('graph.skips_declared', { via: 'selection', nodes: skips, actor: by });
  if (optIns.length > 0) walk.audit('graph.opt_ins_selected', { via: 'selection', nodes: optIns });
  for (const token of refused) walk.audit('graph.skips_rejected', { via: 'selection', token, why: 'not-skippable' });
  for (const token of barred) walk.audit('graph.skips_rejected', { via: 'selection', token, why: 'not-entitled' });
  walk.audit('graph.frozen');
  const others = [...new Set([...skips, ...optIns].flatMap((id) => editors[id] ?? []))].filter((login) => login !== by);
  const helped = others.length > 0 ? ` The checklist was edited by ${others.join(', ')}.` : '';
  const ignored =
    barred.length > 0 ? ` Not counted, as whoever changed the row may not decide it: ${listed(barred)}.` : '';
  const added = optIns.length > 0 ? ` Added: ${listed(optIns)}.` : '';
  const kept = refused.length > 0 ? ` ${refused.length} unticked row(s) named no phase that can be skipped.` : '';
  walk.comment(
    `**${by} chose the phases.** Skipped: ${listed(Object.keys(state.skips))}.${added}${helped}${ignored}${kept}`,
  );
  walk.leave('selected', by);
  return result('pass', 'selected');
}

export function onSkip(walk: Walk, { nodes, reason, at }: InputOf<'skip'>, name: string): ProcessResult {
  const { by, who } = operatorNamed(name);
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
  walk.audit('graph.skips_declared', { via: 'command', nodes: accepted, actor: name, reason });
  walk.comment(`**${who} skipped ${listed(accepted)}.** The reason is in the event log and in \`graph-state.json\`.`);
  return result('pass', 'skipped', ...messages);
}

/** Whoever holds the admin token can give any name. */
function operatorNamed(name: string): { by: string; who: string } {
  return name
    ? { by: `operator (${name})`, who: `An operator (who gave the name \`${name}\`)` }
    : { by: 'operator', who: 'An operator' };
}

function whyNotSkip({ state, frontier }: Walk, id: string): string | undefined {
  const node = findNode(id);
  if (!node) return 'is not a node';
  if (node.required) return 'cannot be skipped';
  if (positionOf(id) <= frontier) return 'has been reached; force moves past it';
  return isSkipped(state, id) ? 'is already skipped' : undefined;
}

export function onForce(walk: Walk, { to, reason, at }: InputOf<'force'>, name: string): ProcessResult {
  const { by, who } = operatorNamed(name);
  const { state } = walk;
  const from = state.node;
  if (!PATH.some(({ id }) => id === to))
    return result('refused', 'unknown-node', `${to} is not one of ${PATH.map(({ id }) => id).join(', ')}`);
  if (!reason.trim()) return result('refused', 'no-reason', 'a force needs a reason');
  const bypassed = PATH.slice(positionOf(from), positionOf(to))
    .map(({ id }) => id)
    .filter((id) => !isSkipped(state, id) && (positionOf(id) >= walk.frontier || state.visits[id]?.outcome !== 'pass'));
  for (const id of bypassed) Object.assign(walk.visitOf(id), { outcome: 'forced', by, exitedAt: at });
  if (findNode(to)?.optIn) state.optIns[to] = { by, at };
  state.forced.push({ from, to, reason, by, at });
  walk.audit('graph.forced', { from, to, actor: name, reason });
  walk.comment(
    `**${who} forced the process from \`${from}\` to \`${to}\`.** Bypassed: ${listed(bypassed)}. The reason is in the event log and in \`graph-state.json\`.`,
  );
  state.objections = state.objections.filter(({ gate }) => positionOf(gate) >= positionOf(to));
  if (to === 'complete') {
    // It is the work as it is now that goes through, not whatever is pushed later.
    const forced = [FINAL_GATE, SIGN_OFF].map((gate) => ({ gate, by, at, writtenAt: at, outcome: 'forced' }) as const);
    state.approvals = [...(state.approvals ?? []), ...forced];
  }
  walk.jumpTo(to);
  walk.visitOf(to).forced = true;
  return result('pass', 'forced', ...bypassed.map((id) => `bypassed ${id}`));
}
