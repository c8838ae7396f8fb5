import { randomUUID } from 'node:crypto';
import type { WorkItemRecord } from '../../libs/domain/record.ts';
import { keys } from '../../libs/store/keys.ts';
import type { KnownRunner } from '../../libs/store/runners.ts';
import type { Transaction } from '../../libs/store/transaction.ts';

/**
 * Where a new session goes: to the runner of the item's last one, which has its checkout, or else to the least
 * loaded. With no runner fit for it, it waits for the likeliest.
 */
export function chooseRunner(runners: readonly KnownRunner[], previous: string | undefined, fallback: string): string {
  const unfitness = ({ isDraining, isPresent, problem }: KnownRunner): number =>
    (isDraining ? 4 : 0) + (isPresent ? 0 : 2) + (problem ? 1 : 0);
  const isOther = ({ name }: KnownRunner): number => (name === previous ? 0 : 1);
  const [best] = runners.toSorted((a, b) => unfitness(a) - unfitness(b) || isOther(a) - isOther(b) || a.load - b.load);
  return best?.name ?? previous ?? fallback;
}

export function runnerOfOpenSession(record: WorkItemRecord | undefined): string | undefined {
  return record?.session?.status === 'closed' ? undefined : record?.session?.runner;
}

/** Keeps each runner's count of open sessions. Simultaneous starts take turns, or all would pick the same runner. */
export function countPlacement(
  transaction: Transaction,
  from: string | undefined,
  to: string | undefined,
  placements: Placements | undefined,
): void {
  if (from === to) return;
  if (from) transaction.add('HINCRBY', keys.runnerLoad, from, -1);
  if (to) transaction.add('HINCRBY', keys.runnerLoad, to, 1);
  if (!to || !placements || placements.runners.length < 2) return;
  transaction.guard('HGET', keys.admission, 'placement', placements.round ?? undefined);
  transaction.add('HSET', keys.admission, 'placement', randomUUID());
}

export interface Placements {
  /** Changes with every placement. It must be read before the runners. */
  round: string | null;
  runners: KnownRunner[];
}
