import type { Slot } from '../../../libs/domain/slot.ts';
import { repositoryKey } from '../../../libs/domain/work-item.ts';
import { hold } from '../steps/hold.ts';
import type { Next, Visit } from '../visit.ts';

/** Admission is drained like a work item, under a key that no work item can have. */
export const ADMISSION_KEY = 'admission';

export function askForAdmission(visit: Visit): void {
  visit.runner.lanes.outbox(visit.state.runner).nudge(visit.transaction, ADMISSION_KEY);
}

export function slotFor(visit: Visit, status: Slot['status']): Slot {
  const { record, state } = visit;
  return {
    status,
    runner: state.runner,
    repository: repositoryKey(record.item),
    harness: state.harness,
    forPerson: isForPerson(visit),
    since: visit.waiting[0]?.payload.acceptedAt ?? Date.now(),
  };
}

function putSlot(visit: Visit, status: Slot['status']): void {
  visit.runner.store.slots.put(visit.transaction, visit.itemId, slotFor(visit, status));
  visit.state.hasSlot = true;
}

function isForPerson({ deliverable }: Visit): boolean {
  return deliverable.length === 0 || deliverable.some(({ kind }) => kind !== 'ci');
}

/** Undefined once there is room to spawn; until then, the wait. */
export async function awaitSlot(visit: Visit): Promise<Next | undefined> {
  const { store } = visit.runner;
  const slot = await store.slots.get(visit.itemId);
  // The agent that was asked to leave has died, and its successor has work to do.
  if (slot?.status === 'recalled') occupySlot(visit);
  if (slot && slot.status !== 'wanted') return undefined;
  if (slot?.forPerson !== isForPerson(visit)) {
    visit.transaction.guard('HGET', store.slots.key, visit.itemId, slot && '{"status":"wanted"');
    putSlot(visit, 'wanted');
    askForAdmission(visit);
  }
  return hold(visit, slot?.blockedBy ?? 'admission');
}

/** For an agent that is running whatever the cap says: one that was adopted, or one that cannot hibernate after all. */
export function occupySlot(visit: Visit): void {
  putSlot(visit, 'granted');
  askForAdmission(visit);
}

export function giveUpSlot(visit: Visit): void {
  if (!visit.state.hasSlot) return;
  visit.runner.store.slots.remove(visit.transaction, visit.itemId);
  visit.state.hasSlot = undefined;
  askForAdmission(visit);
}

/** At the end of a visit: a slot is kept only by an agent, or by a wait for one. */
export function settleSlot(visit: Visit): void {
  const { agent, hold: held } = visit.state;
  const isQueued = held?.reason === 'admission' || held?.reason === 'capacity' || held?.reason === 'usage-limit';
  if (!agent && !isQueued) giveUpSlot(visit);
}
