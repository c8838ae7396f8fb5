import type { Slot } from '../../../libs/domain/slot.ts';

export interface Situation {
  runner: string;
  /** Every runner's, by work item id. */
  slots: ReadonlyMap<string, Slot>;
  cap: number;
  /** By `repositoryKey`, for those that have one. */
  repositoryCaps: ReadonlyMap<string, number>;
  /** This runner's agents that could hibernate, the longest idle first. */
  idle: readonly string[];
  /** Other runners' agents that are leaving or could. They free room in their repository only. */
  idleElsewhere: readonly string[];
  limitedHarnesses: ReadonlySet<string>;
  /** The repositories served lately, the latest last. */
  served: readonly string[];
}

export interface Plan {
  grant: string[];
  /** Idle agents that should hibernate to make room. */
  recall: string[];
  block: Map<string, NonNullable<Slot['blockedBy']>>;
}

/** Who gets room next: people before CI, then the repository with the fewest agents, then whichever was served least lately. */
export function planAdmission({
  runner,
  slots,
  cap,
  repositoryCaps,
  idle,
  idleElsewhere,
  limitedHarnesses,
  served,
}: Situation): Plan {
  const plan: Plan = { grant: [], recall: [], block: new Map() };
  const holders = new Map([...slots].filter(([, { status }]) => status !== 'wanted'));
  const inRepository = new Map<string, number>();
  const tally = (repository: string, change: number): unknown =>
    inRepository.set(repository, (inRepository.get(repository) ?? 0) + change);
  for (const { repository } of holders.values()) tally(repository, 1);
  let free = cap - [...holders.values()].filter((slot) => slot.runner === runner).length;
  // Those already on their way out are counted on first.
  const leavers = new Set([
    ...[...holders].filter(([, slot]) => slot.status === 'recalled' && slot.runner === runner).map(([id]) => id),
    ...idle,
    ...idleElsewhere,
  ]);
  const turn = new Map(served.map((repository, index) => [repository, index]));
  let turns = served.length;

  const waiting = new Map([...slots].filter(([, slot]) => slot.status === 'wanted' && slot.runner === runner));
  for (const [id, { harness }] of waiting) {
    if (limitedHarnesses.has(harness)) plan.block.set(id, 'usage-limit');
    if (plan.block.has(id)) waiting.delete(id);
  }
  const rank = ({ forPerson, repository, since }: Slot): number[] => [
    forPerson ? 0 : 1,
    inRepository.get(repository) ?? 0,
    turn.get(repository) ?? -1,
    since,
  ];

  while (waiting.size > 0 && (free > 0 || leavers.size > 0)) {
    const [id, { repository }] = [...waiting].reduce((best, each) =>
      isBefore(rank(each[1]), rank(best[1])) ? each : best,
    );
    const isRepositoryFull =
      (inRepository.get(repository) ?? 0) >= (repositoryCaps.get(repository) ?? Number.POSITIVE_INFINITY);
    if (free > 0 && !isRepositoryFull) {
      plan.grant.push(id);
      free -= 1;
    } else {
      const leaver = [...leavers].find((each) =>
        isRepositoryFull ? holders.get(each)?.repository === repository : holders.get(each)?.runner === runner,
      );
      if (leaver === undefined) {
        for (const [other, slot] of waiting)
          if (slot.repository === repository && waiting.delete(other)) plan.block.set(other, 'capacity');
        continue;
      }
      leavers.delete(leaver);
      if (holders.get(leaver)?.status === 'granted') plan.recall.push(leaver);
    }
    // A leaver still counts against its repository: its room is not there until it has gone.
    tally(repository, 1);
    turn.set(repository, turns++);
    waiting.delete(id);
  }
  for (const id of waiting.keys()) plan.block.set(id, 'capacity');
  return plan;
}

function isBefore(first: readonly number[], second: readonly number[]): boolean {
  const at = first.findIndex((value, index) => value !== second[index]);
  return at >= 0 && (first[at] as number) < (second[at] as number);
}
