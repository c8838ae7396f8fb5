import type { Policy } from '../../domain/process/requests.ts';
import type { ProcessState } from '../../domain/process/state.ts';
import type { CommitStatus } from '../../domain/process/status.ts';
import { approvalsOf, checksOf, FINAL_GATE, objectorsAt, openGate } from '../engine/standing.ts';
import { PATH } from '../graph.ts';

/** For the commit status. */
export function gateStatus(state: ProcessState, policy: Policy): Omit<CommitStatus, 'url'> {
  const { node, parked } = state;
  const [objector] = PATH.flatMap(({ id, approves }) => (approves ? objectorsAt(id, state, policy) : []));
  const { failed, isPending } = checksOf(state, policy);
  const isAtEnd = openGate(state) === FINAL_GATE;
  if (objector && node !== 'complete') return { state: 'failure', description: `${objector} requested changes` };
  if (isAtEnd && failed.length > 0) return { state: 'failure', description: `Failed checks: ${failed.join(', ')}` };
  if (node === 'complete' && !isPending) {
    const approvals = approvalsOf(FINAL_GATE, state, policy);
    const people = new Set(approvals.flatMap(({ by, outcome }) => (outcome === 'forced' ? [] : by)));
    const unasked = approvals.length > 0 ? 'Forced by an operator' : 'Complete, with no final approval required';
    return { state: 'success', description: people.size > 0 ? `Approved by ${[...people].join(', ')}` : unasked };
  }
  const reason = node === 'complete' ? 'checks' : parked?.reason;
  return {
    state: 'pending',
    description: `Waits for ${reason ? awaitedBy(state, reason) : `the agent to finish ${node}`}`,
  };
}

export function awaitedBy({ node }: ProcessState, reason: NonNullable<ProcessState['parked']>['reason']): string {
  return {
    selection: 'the phases to be chosen',
    approval: `an approval at ${node}`,
    'sign-off': 'a security sign-off',
    escalation: `a person's decision at ${node}`,
    checks: "the pull request's checks",
  }[reason];
}
