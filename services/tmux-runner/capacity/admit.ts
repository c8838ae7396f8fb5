import { randomUUID } from 'node:crypto';
import type { SessionState } from '../../../libs/domain/session-state.ts';
import type { Slot } from '../../../libs/domain/slot.ts';
import { AGAIN, type DrainResult } from '../../../libs/queue/drain-lane.ts';
import { sessionCap } from '../../../libs/runtime/session-cap.ts';
import { keys } from '../../../libs/store/keys.ts';
import { listRunners } from '../../../libs/store/runners.ts';
import type { Runner } from '../runner.ts';
import { freeLeftovers } from './leftovers.ts';
import { planAdmission } from './plan-admission.ts';

/** Other runners free a repository's room, leftover agents exit and config edits raise caps, without waking us. */
const RECHECK_MS = 2000;
/** A limited agent that has not tried again for this long, being paused, holds nobody up any more. */
const LIMIT_MEMORY_MS = 3_600_000;
const REMEMBERED_TURNS = 1000;

type Holder = Partial<SessionState> & { id: string };

const served: string[] = [];

/** Grants this runner's free slots, and recalls idle agents' when there are none. */
export async function admit(runner: Runner): Promise<DrainResult> {
  const { store, name } = runner;
  const round = await store.redis.hget(keys.admission, 'round');
  const slots = await store.slots.all();
  const ownSlots = [...slots.values()].filter((slot) => slot.runner === name);
  if ((await freeLeftovers(runner, ownSlots)) > 0) return AGAIN;
  if (!ownSlots.some(({ status }) => status === 'wanted')) {
    return ownSlots.some(({ leftover }) => leftover) ? { againAt: Date.now() + RECHECK_MS } : 'done';
  }

  const config = runner.config();
  const repositoryCap = config.routing.maxLiveSessionsPerRepository;
  const others = (repositoryCap ? await listRunners(store) : [])
    .filter((each) => each.isPresent && each.name !== name)
    .map((each) => each.name);
  // An absent runner may never come back to free the room of its leftovers, and nobody else can.
  for (const [id, slot] of slots) if (slot.leftover && ![name, ...others].includes(slot.runner)) slots.delete(id);
  const [states, statesElsewhere] = await Promise.all([
    holdersOn(runner, slots, [name]),
    holdersOn(runner, slots, others),
  ]);
  const isLimited = (limitedAt: number | undefined): boolean =>
    limitedAt !== undefined && Date.now() - limitedAt < LIMIT_MEMORY_MS;
  const plan = planAdmission({
    runner: name,
    slots,
    cap: sessionCap(config),
    repositoryCap,
    idle: longestIdleFirst(states),
    idleElsewhere: longestIdleFirst(statesElsewhere),
    limitedHarnesses: new Set(
      states.flatMap(({ agent, harness }) => (harness && isLimited(agent?.signals?.limitedAt) ? harness : [])),
    ),
    served,
  });

  const changes = new Map<string, Partial<Slot>>();
  for (const id of plan.grant) changes.set(id, { status: 'granted', blockedBy: undefined });
  for (const id of plan.recall) changes.set(id, { status: 'recalled' });
  for (const [id, blockedBy] of plan.block) if (slots.get(id)?.blockedBy !== blockedBy) changes.set(id, { blockedBy });
  if (changes.size > 0) {
    // One round at a time across all runners, so two of them never hand out the same room.
    const transaction = store.transaction().guard('HGET', keys.admission, 'round', round ?? undefined);
    transaction.add('HSET', keys.admission, 'round', randomUUID());
    for (const [id, change] of changes) {
      const slot = slots.get(id) as Slot;
      transaction.guard('HGET', store.slots.key, id, `{"status":"${slot.status}"`);
      store.slots.put(transaction, id, { ...slot, ...change });
      runner.lanes.outbox(slot.runner).nudge(transaction, id);
    }
    if ((await transaction.commit()) === 'conflict') return AGAIN;
  }
  served.push(...plan.grant.flatMap((id) => slots.get(id)?.repository ?? []));
  served.splice(0, served.length - REMEMBERED_TURNS);
  return { againAt: Date.now() + RECHECK_MS };
}

function holdersOn({ store }: Runner, slots: ReadonlyMap<string, Slot>, runners: readonly string[]): Promise<Holder[]> {
  const holders = [...slots].filter(([, { status, runner }]) => status !== 'wanted' && runners.includes(runner));
  return Promise.all(holders.map(async ([id]) => ({ id, ...(await store.sessions.get(id)) })));
}

function longestIdleFirst(holders: readonly Holder[]): string[] {
  return holders
    .filter(({ restingSince }) => restingSince !== undefined)
    .sort((a, b) => (a.restingSince ?? 0) - (b.restingSince ?? 0))
    .map(({ id }) => id);
}
