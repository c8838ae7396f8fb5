import type { SessionState } from '../../libs/domain/session-state.ts';
import { AGAIN, type DrainResult } from '../../libs/queue/drain-lane.ts';
import { keys } from '../../libs/store/keys.ts';
import { admit } from './capacity/admit.ts';
import { ADMISSION_KEY, settleSlot } from './capacity/slot.ts';
import type { Runner } from './runner.ts';
import { freshState } from './steps/fresh-state.ts';
import { reconcile } from './steps/reconcile.ts';
import { Overtaken, Visit } from './visit.ts';

const MESSAGES_PER_VISIT = 200;
/** Then other sessions get their turn. */
const VISITS_PER_DRAIN = 10;

export async function drainOutbox(runner: Runner, itemId: string): Promise<DrainResult> {
  if (itemId === ADMISSION_KEY) return admit(runner);
  let most = MESSAGES_PER_VISIT;
  for (let visits = 0; visits < VISITS_PER_DRAIN; visits++) {
    // In this order: the state guards all that is read after it, and no message is newer than the record.
    const [stored, waiting, record] = await Promise.all([
      runner.store.sessions.get(itemId),
      runner.lanes.outbox(runner.name).peek(itemId, most),
      runner.store.records.get(itemId),
    ]);
    const wanted = record?.session;
    if (!record || !wanted || (!stored && wanted.runner !== runner.name)) {
      runner.watcher.forget(itemId);
      if (!wanted && stored) await forgetSession(runner, itemId, stored);
      return 'done';
    }
    // A close accounts for every waiting message at once: after a reset there is no later visit.
    if (wanted.status === 'closed' && waiting.length === most) {
      most *= 10;
      continue;
    }
    const state = stored ?? freshState(record.generation, wanted);
    const visit = new Visit(runner, { itemId, record, wanted, state, isStored: stored !== undefined, waiting });
    try {
      const next = await reconcile(visit);
      if (next !== 'revisit' && visit.state.runner === runner.name) settleSlot(visit);
      await visit.save();
      if (next !== 'revisit') return next;
    } catch (error) {
      if (!(error instanceof Overtaken)) throw error;
    }
  }
  return AGAIN;
}

/** The record no longer has the session, so nothing of it is kept. */
async function forgetSession({ store }: Runner, itemId: string, { revision, tmuxName }: SessionState): Promise<void> {
  const transaction = store.transaction().guard('HGET', store.sessions.key, itemId, `{"revision":"${revision}"`);
  store.sessions.remove(transaction, itemId);
  if (tmuxName) transaction.add('HDEL', keys.tmuxNames, tmuxName.toLowerCase());
  await transaction.commit();
}
