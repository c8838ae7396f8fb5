import type { Policy } from '../../domain/process/requests.ts';
import type { Approval, CriticFinding, ProcessState } from '../../domain/process/state.ts';
import type { Head, Subject } from '../../domain/process/work.ts';
import { type GraphNode, nodeNamed } from '../graph.ts';
import { needsApproval, needsSignOff, riskTier, statedTier } from './risk.ts';

// Whether what people and critics have said is still true of the work. A gate is a node that approves, or `SIGN_OFF`.

export const SIGN_OFF = 'sign-off';
export const FINAL_GATE = 'human-approval';

/** A branch counts only while no pull request is open. */
export function headsToMerge({ heads }: ProcessState): Head[] {
  return heads.some(({ pull }) => pull) ? heads.filter(({ pull }) => pull) : heads;
}

/** A sign-off that only some paths call for is of those paths. */
export function subjectOf(gate: string, state: ProcessState, policy: Policy): Subject {
  if (gate !== SIGN_OFF) return nodeNamed(gate).covers ?? 'change';
  return needsSignOff(statedTier(state, policy), policy) ? 'code' : 'sensitive';
}

/** The digests that must all be approved. None while nothing is pushed. */
export function contentOf(gate: string, state: ProcessState, policy: Policy): string[] {
  const subject = subjectOf(gate, state, policy);
  const heads = subject === 'change' ? headsToMerge(state) : state.heads;
  const digests = [...new Set(heads.flatMap((head) => head.digests[subject] ?? []))];
  return digests.length > 0 || heads.length === 0 ? digests : [`no ${subject}`];
}

/** Those that make up the gate's approval. None unless together they cover all of the work. */
export function approvalsOf(gate: string, state: ProcessState, policy: Policy): Approval[] {
  const content = contentOf(gate, state, policy);
  const covers = ({ digests }: Approval, digest: string): boolean => digests?.includes(digest) ?? true;
  const given = (state.approvals ?? []).filter((approval) => approval.gate === gate);
  if (!content.every((digest) => given.some((approval) => covers(approval, digest)))) return [];
  return given.filter((approval) => content.length === 0 || content.some((digest) => covers(approval, digest)));
}

/** A request for changes stands until its author takes it back, or what it was about has changed. */
export function objectorsAt(gate: string, state: ProcessState, policy: Policy): string[] {
  const content = contentOf(gate, state, policy);
  const standing = state.objections.filter(
    (objection) => objection.gate === gate && content.some((digest) => objection.digests?.includes(digest)),
  );
  return [...new Set(standing.map(({ by }) => by))];
}

export function isApproved(gate: GraphNode, state: ProcessState, policy: Policy): boolean {
  if (objectorsAt(gate.id, state, policy).length > 0) return false;
  return !needsApproval(gate, state, policy) || approvalsOf(gate.id, state, policy).length > 0;
}

export function lacksSignOff(state: ProcessState, policy: Policy): boolean {
  return needsSignOff(riskTier(state, policy), policy) && approvalsOf(SIGN_OFF, state, policy).length === 0;
}

/** An operator's force goes past these too. */
export function checksOf(state: ProcessState, policy: Policy): { failed: string[]; isPending: boolean } {
  const isForced = approvalsOf(FINAL_GATE, state, policy).some(({ outcome }) => outcome === 'forced');
  const pulls = isForced ? [] : state.heads.filter(({ pull }) => pull);
  return {
    failed: pulls.flatMap(({ checks }) => checks?.failed ?? []),
    isPending: pulls.some(({ checks }) => checks?.isPending ?? true),
  };
}

/** Whether the work has changed since a critic's last round at that node. */
export function isUnreviewed({ id, covers = 'code' }: GraphNode, { visits, heads }: ProcessState): boolean {
  const { reviewed, outcome } = visits[id] ?? {};
  return outcome !== 'forced' && reviewed !== undefined && reviewed !== (heads[0]?.digests[covers] ?? '');
}

export function openFindings({ findings }: ProcessState, node?: string): CriticFinding[] {
  return findings.filter((finding) => !finding.waivedBy && finding.node === (node ?? finding.node));
}

/** The gate that an approval would be for now. */
export function openGate({ node, parked }: ProcessState): string | undefined {
  if (node === 'complete' || parked?.reason === 'checks') return FINAL_GATE;
  return parked?.reason === 'approval' ? node : parked?.reason;
}

export function awaitsPerson({ parked }: ProcessState): boolean {
  return parked !== undefined && parked.reason !== 'checks';
}
