import type { ProcessState } from '../../domain/process/state.ts';
import type { Pushed } from '../../domain/process/work.ts';
import { PATH } from '../graph.ts';
import { declareTier } from './risk.ts';
import { contentOf, openGate, SIGN_OFF } from './standing.ts';
import type { Walk } from './walk.ts';

/** Takes in what the remote has. When it has nothing, as after a merge, what it last had stands. */
export function observe(walk: Walk, { heads, declaredTier, since }: Pushed): void {
  const { state, policy } = walk;
  walk.since = since;
  if (heads.length > 0) {
    state.heads = heads;
    declareTier(state, declaredTier, policy);
    const glob = heads.find(({ sensitive }) => sensitive)?.sensitive?.glob;
    state.risk.sensitive = glob && `the change touches \`${glob}\``;
  } else {
    state.heads = state.heads.map((head) => ({ ...head, pull: undefined, checks: undefined }));
  }
  for (const approval of state.approvals ?? [])
    if (heads.length > 0 || approval.outcome === 'forced') approval.digests ??= contentOf(approval.gate, state, policy);
  for (const [gate, asked] of Object.entries(state.asked)) asked.digests ??= contentOf(gate, state, policy);
}

/** Takes back the decisions that `isGone`, and says whether there were any. */
export function withdraw(walk: Walk, isGone: (decision: ProcessState['objections'][number]) => boolean): boolean {
  const { state } = walk;
  const gone = state.approvals?.filter(isGone) ?? [];
  const objections = state.objections.length;
  for (const { gate, by } of gone) walk.audit('graph.approval_withdrawn', { gate, actor: by });
  state.approvals = state.approvals?.filter((approval) => !gone.includes(approval));
  state.objections = state.objections.filter((objection) => !isGone(objection));
  return gone.length > 0 || state.objections.length < objections;
}

/**
 * An earlier release's approvals name nothing. Those of the spec, and a request that is open, take what is first seen,
 * since the final approval covers that too. A sign-off and a final approval are asked for again.
 */
export function adoptUnnamed(state: ProcessState): void {
  if (state.approvals) return;
  state.approvals = PATH.flatMap(({ id, approves }) => {
    const { outcome, by = '', exitedAt: at = 0 } = state.visits[id] ?? {};
    const isKept =
      approves === 'spec'
        ? outcome === 'approved' || outcome === 'approved-with-comments'
        : approves && outcome === 'forced';
    return isKept
      ? ({ gate: id, by, at, writtenAt: at, outcome: outcome === 'forced' ? outcome : 'approved' } as const)
      : [];
  });
  const { parked, risk } = state;
  if (parked?.reason === 'approval' || parked?.reason === SIGN_OFF)
    state.asked[openGate(state) ?? ''] = { count: 0, at: parked.since, tier: risk.declared };
}
