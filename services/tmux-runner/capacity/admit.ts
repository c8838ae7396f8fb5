import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { sessionCap, settingsFor } from '../../../libs/config/settings.ts';
import type { SessionState } from '../../../libs/domain/session-state.ts';
import { agentOf } from '../../../libs/domain/session-state.ts';
import type { Slot } from '../../../libs/domain/slot.ts';
import { leftoverId } from '../../../libs/domain/slot.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { parseRef } from '../../../libs/platform/refs.ts';
import { AGAIN, type DrainResult } from '../../../libs/queue/drain-lane.ts';
import { tmuxSocketOf } from '../../../libs/runtime/state-paths.ts';
import { listRunners } from '../../../libs/store/runners.ts';
import type { Runner } from '../runner.ts';
import { listAllPanes } from '../tmux/panes.ts';
import { probeAgent } from '../tmux/probe.ts';
import { clearSession, endAgent } from '../tmux/sessions.ts';
import type { Tmux } from '../tmux/tmux.ts';
import { planAdmission } from './plan-admission.ts';

/** Other runners free a repository's room, leftover agents exit and config edits raise caps, without waking us. */
const RECHECK_MS = 2000;
/** A limited agent that has not tried again for this long, being paused, holds nobody up any more. */
const LIMIT_MEMORY_MS = 3_600_000;
const REMEMBERED_TURNS = 1000;
/** A round reads every slot and every item in line asks for a few, so a long line gathers them and costs no more a second. */
const GATHERING = { fromSlots: 50, msEach: 0.25, mostMs: RECHECK_MS };

type Leftover = NonNullable<Slot['leftover']>;

const served: string[] = [];
let nextRoundAt = 0;

/** Grants this runner's free slots, and recalls idle agents' when there are none. */
export async function admit(runner: Runner): Promise<DrainResult> {
  const { store, name } = runner;
  if (performance.now() < nextRoundAt) await sleep(nextRoundAt - performance.now());
  const round = await store.admission.get('round');
  const stored = await store.slots.allVersioned();
  nextRoundAt = performance.now() + Math.min((stored.size - GATHERING.fromSlots) * GATHERING.msEach, GATHERING.mostMs);
  const slots = new Map([...stored].map(([id, { value }]) => [id, value]));
  const ownSlots = [...slots.values()].filter((slot) => slot.runner === name);
  if ((await freeLeftovers(runner, ownSlots)) > 0) return AGAIN;
  if (!ownSlots.some(({ status }) => status === 'wanted')) {
    return ownSlots.some(({ leftover }) => leftover) ? { againAt: Date.now() + RECHECK_MS } : 'done';
  }

  const config = runner.config();
  const repositoryCaps = await readCaps(runner, slots);
  const others = (repositoryCaps.size > 0 ? await listRunners(store) : [])
    .filter((each) => each.isPresent && each.name !== name)
    .map((each) => each.name);
  // An absent runner may never come back to free the room of its leftovers, and nobody else can.
  for (const [id, slot] of slots) if (slot.leftover && ![name, ...others].includes(slot.runner)) slots.delete(id);
  const [states, statesElsewhere] = await Promise.all([
    holdersOn(runner, slots, [name]),
    holdersOn(runner, slots, others),
  ]);
  const isLimited = (state: SessionState): boolean =>
    Date.now() - (agentOf(state)?.signals?.limitedAt ?? Number.NEGATIVE_INFINITY) < LIMIT_MEMORY_MS;
  const plan = planAdmission({
    runner: name,
    slots,
    cap: sessionCap(config),
    repositoryCaps,
    idle: longestIdleFirst(states),
    idleElsewhere: longestIdleFirst(statesElsewhere),
    limitedHarnesses: new Set([...states.values()].filter(isLimited).map(({ harness }) => harness)),
    served,
  });

  const changes = new Map<string, Partial<Slot>>();
  for (const id of plan.grant) changes.set(id, { status: 'granted', blockedBy: undefined });
  for (const id of plan.recall) changes.set(id, { status: 'recalled' });
  for (const [id, blockedBy] of plan.block) if (slots.get(id)?.blockedBy !== blockedBy) changes.set(id, { blockedBy });
  if (changes.size > 0) {
    // One round at a time across all runners, so two of them never hand out the same room.
    const transaction = store.transaction();
    store.admission.expect(transaction, 'round', round);
    store.admission.put(transaction, 'round', randomUUID());
    for (const [id, change] of changes) {
      const slot = slots.get(id) as Slot;
      store.slots.expect(transaction, id, stored.get(id)?.version);
      store.slots.put(transaction, id, { ...slot, ...change });
      runner.lanes.outbox(slot.runner).nudge(transaction, id);
    }
    if ((await transaction.commit()) === 'conflict') return AGAIN;
  }
  served.push(...plan.grant.flatMap((id) => slots.get(id)?.repository ?? []));
  served.splice(0, served.length - REMEMBERED_TURNS);
  return { againAt: Date.now() + RECHECK_MS };
}

/** Of the repositories that wait for room. */
async function readCaps({ store, config }: Runner, slots: Map<string, Slot>): Promise<Map<string, number>> {
  const oneOfEach = new Map(
    [...slots].flatMap(([id, slot]) => (slot.status === 'wanted' ? [[slot.repository, id]] : [])),
  );
  const records = await store.records.getMany([...oneOfEach.values()]);
  return new Map(
    [...oneOfEach].flatMap(([repository, id]) => {
      const item = records.get(id)?.item;
      const cap = (item ? settingsFor(config(), item) : config().routing).maxLiveSessionsPerRepository;
      return cap ? [[repository, cap]] : [];
    }),
  );
}

function holdersOn({ store }: Runner, slots: Map<string, Slot>, runners: string[]): Promise<Map<string, SessionState>> {
  const holders = [...slots].filter(([, { status, runner }]) => status !== 'wanted' && runners.includes(runner));
  return store.sessions.getMany(holders.map(([id]) => id));
}

function longestIdleFirst(holders: Map<string, SessionState>): string[] {
  const resting = [...holders].flatMap(([id, state]) => {
    const part = state.phase === 'running' ? state.doing : state;
    return 'restingSince' in part && part.restingSince !== undefined ? [{ id, since: part.restingSince }] : [];
  });
  return resting.sort((a, b) => a.since - b.since).map(({ id }) => id);
}

/** Ends this runner's recalled leftovers, and frees the slots of those that are gone. Returns how many it freed. */
async function freeLeftovers(runner: Runner, own: readonly Slot[]): Promise<number> {
  const { store, environment } = runner;
  const leftovers = own.flatMap(({ leftover }) => leftover ?? []);
  if (leftovers.length === 0) return 0;
  for (const { leftover, status } of own)
    if (leftover && status === 'recalled') await end({ ...runner, tmux: serverOf(runner, leftover) }, leftover);

  const gone: Leftover[] = [];
  for (const tmux of new Set(leftovers.map((leftover) => serverOf(runner, leftover)))) {
    const listing = await listAllPanes(tmux);
    if (listing.outcome === 'unknown') continue;
    const live = listing.outcome === 'listed' ? listing.panes.filter(({ dead }) => !dead) : [];
    const there = leftovers.filter((leftover) => serverOf(runner, leftover) === tmux);
    gone.push(...there.filter(({ epoch }) => !live.some((pane) => pane.epoch === epoch)));
  }
  for (const { epoch } of gone) {
    await rm(environment.runFolder(epoch), { recursive: true, force: true });
    await store.write((transaction) => store.slots.remove(transaction, leftoverId(epoch)));
  }
  return gone.length;
}

function serverOf({ servers, config }: Runner, leftover: Leftover): Tmux {
  return servers.at(tmuxSocketOf(config(), leftover)).tmux;
}

async function end(runner: Runner, { ref, tmuxName, epoch }: Leftover): Promise<void> {
  const found = await probeAgent(runner, tmuxName, epoch);
  if (!('pane' in found) || found.pane.epoch !== epoch) return;
  if (!found.pane.dead) {
    const { harnessKillGraceSeconds } = settingsFor(runner.config(), parseRef(ref)).tmux;
    const ok = (await endAgent(runner, found, harnessKillGraceSeconds)) === 'ended';
    await runner.audit.alone(auditEvent('session.harness_terminated', { work_item: ref, tmux_target: tmuxName, ok }));
  }
  await clearSession(runner.tmux, found);
}
