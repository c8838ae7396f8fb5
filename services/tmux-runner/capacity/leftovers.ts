import { rm } from 'node:fs/promises';
import type { Slot } from '../../../libs/domain/slot.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import type { Runner } from '../runner.ts';
import { clearSession, endAgent } from '../steps/end-agent.ts';
import { listAllPanes } from '../tmux/panes.ts';
import { probeAgent } from '../tmux/probe.ts';
import type { Visit } from '../visit.ts';
import { askForAdmission, slotFor } from './slot.ts';

type Leftover = NonNullable<Slot['leftover']>;

/** Not the work item's id: its session may start again elsewhere, or be reset, while the agent lives on. */
const slotId = (epoch: string): string => `leftover ${epoch}`;

/** An agent that outlives its session still takes room. `recalled` has its runner end it as soon as it can. */
export function leaveRunning(visit: Visit, epoch: string, status: 'granted' | 'recalled'): void {
  const { tmuxName } = visit.state;
  if (!tmuxName || !epoch) return;
  const leftover: Leftover = { ref: visit.ref, tmuxName, epoch };
  visit.runner.store.slots.put(visit.transaction, slotId(epoch), { ...slotFor(visit, status), leftover });
  askForAdmission(visit);
}

/** The agent belongs to a session again. */
export function reclaimLeftover(visit: Visit, epoch: string): void {
  visit.runner.store.slots.remove(visit.transaction, slotId(epoch));
}

/** Ends this runner's recalled leftovers, and frees the slots of those that are gone. Returns how many it freed. */
export async function freeLeftovers(runner: Runner, own: readonly Slot[]): Promise<number> {
  const { store, tmux, environment } = runner;
  const leftovers = own.flatMap(({ leftover }) => leftover ?? []);
  if (leftovers.length === 0) return 0;
  for (const { leftover, status } of own) if (leftover && status === 'recalled') await end(runner, leftover);

  const listing = await listAllPanes(tmux);
  if (listing.outcome === 'unknown') return 0;
  const live = listing.outcome === 'listed' ? listing.panes.filter(({ dead }) => !dead) : [];
  const gone = leftovers.filter(({ epoch }) => !live.some((pane) => pane.epoch === epoch));
  for (const { epoch } of gone) {
    await rm(environment.runFolder(epoch), { recursive: true, force: true });
    await store.redis.hdel(store.slots.key, slotId(epoch));
  }
  return gone.length;
}

async function end(runner: Runner, { ref, tmuxName, epoch }: Leftover): Promise<void> {
  const found = await probeAgent(runner, tmuxName, epoch);
  if (!('pane' in found) || found.pane.epoch !== epoch) return;
  if (!found.pane.dead) {
    const ok = (await endAgent(runner, tmuxName, found.pane)) === 'ended';
    await runner.audit.alone(auditEvent('session.harness_terminated', { work_item: ref, tmux_target: tmuxName, ok }));
  }
  await clearSession(runner, tmuxName, found);
}
