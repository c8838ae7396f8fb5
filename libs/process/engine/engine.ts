import type { Policy, ProcessResult } from '../../domain/process/requests.ts';
import { type ProcessState, processStateSchema } from '../../domain/process/state.ts';
import { isMarked } from '../../text/marker.ts';
import { phaseAt, phaseLabels } from '../graph.ts';
import { onFeedback } from './answers.ts';
import { onExecute, onForce, onSkip } from './choices.ts';
import { onClaim } from './claim.ts';
import { adoptUnnamed, observe, withdraw } from './look.ts';
import { onCriticRound, onSelfRound } from './rounds.ts';
import { approvalsOf, SIGN_OFF } from './standing.ts';
import { type ProcessInput, result, type Stepped } from './types.ts';
import { Walk } from './walk.ts';

/** `id` names the spec folder, which need not exist yet. */
export function startProcess(id: string, at: number, policy: Policy): Stepped {
  const node = 'phase-selection';
  const walk = new Walk(
    processStateSchema.parse({ id, node, visits: {}, skips: {}, optIns: {}, forced: [], risk: {}, approvals: [] }),
    policy,
    at,
  );
  walk.audit('graph.started');
  walk.enter(node);
  return finish(walk, 'not-started', result('wait', 'selection'));
}

/** What an input means for a work item's process. Pure: it reads nothing but its arguments, and changes none of them. */
export function stepProcess(state: ProcessState, input: ProcessInput, policy: Policy): Stepped {
  const walk = new Walk(state, policy, input.at);
  adoptUnnamed(walk.state);
  return finish(walk, phaseAt(state.node), handle(walk, input));
}

function handle(walk: Walk, input: ProcessInput): ProcessResult {
  if (input.type === 'claim') return onClaim(walk, input);
  if (input.type === 'self-round') return onSelfRound(walk, input);
  if (input.type === 'critic-round') return onCriticRound(walk, input);
  if (input.type === 'look') {
    if (input.pushed) observe(walk, input.pushed);
    const hasLost = withdraw(walk, ({ source }) => Boolean(source && input.withdrawn?.includes(source.nodeId)));
    if (input.pushed || hasLost) walk.reconsider();
    return result('pass');
  }
  if (input.type === 'cleanup') {
    walk.audit('graph.cleaned', { from: walk.state.node });
    walk.enter('cleanup');
    return result('pass');
  }
  if (input.by.kind === 'agent' || ('body' in input && isMarked(input.body)))
    return result('refused', 'not-a-person', 'only a person can choose phases, skip, force or answer a gate');
  switch (input.type) {
    case 'execute':
      return onExecute(walk, input, input.by.login);
    case 'feedback':
      return onFeedback(walk, input, input.by.login);
    case 'skip':
      return onSkip(walk, input, input.by.login);
    case 'force':
      return onForce(walk, input, input.by.login);
  }
}

function finish({ state, outputs, policy }: Walk, phaseBefore: string, answer: ProcessResult): Stepped {
  const signOff = approvalsOf(SIGN_OFF, state, policy).findLast(({ outcome }) => outcome !== 'forced');
  state.signOff = signOff && { by: signOff.by, at: signOff.at };
  const phase = phaseAt(state.node);
  if (phase !== phaseBefore)
    outputs.unshift({ type: 'phase', phase, ...phaseLabels(state.node, policy.phaseLabelPrefix) });
  return { state, outputs, result: answer };
}
