import type { WorkItemRecord } from './record.ts';

/** `firstPullMs` sums the time from a start to its first pull request, of which there were `firstPulls`. */
export const MILESTONES = ['started', 'opened', 'merged', 'firstPulls', 'firstPullMs'] as const;
export type Milestones = Partial<Record<(typeof MILESTONES)[number], number>>;

function mergesOf({ session }: WorkItemRecord): number {
  const linked = Object.values(session?.progress?.pulls ?? {}).filter(({ end }) => end === 'merged');
  return linked.length + (session?.closing?.reason === 'pr-merged' ? 1 : 0);
}

/** What one decision has achieved. Undefined for most. */
export function milestonesBetween(before: WorkItemRecord | undefined, after: WorkItemRecord): Milestones | undefined {
  if (!after.session) return undefined;
  // A pull request that comes with a start was there before it.
  if (!before || after.generation > before.generation) return { started: 1 };
  const earlier = before.pulls?.length ?? 0;
  const opened = Math.max((after.pulls?.length ?? 0) - earlier, 0);
  const merged = Math.max(mergesOf(after) - mergesOf(before), 0);
  if (opened + merged === 0) return undefined;
  const firstPullMs = Math.max(after.updatedAt - after.session.createdAt, 0);
  return { opened, merged, ...(opened > 0 && earlier === 0 && { firstPulls: 1, firstPullMs }) };
}
