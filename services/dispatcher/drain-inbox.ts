import { repositoryOf } from '../../libs/domain/work-item.ts';
import { refKey } from '../../libs/platform/refs.ts';
import { AGAIN, type DrainResult } from '../../libs/queue/drain-lane.ts';
import { setAside } from '../../libs/queue/set-aside.ts';
import { errorText } from '../../libs/runtime/error-text.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { keys } from '../../libs/store/keys.ts';
import { applyEffect } from './apply-effect.ts';
import { decide } from './decide/decide.ts';
import { countPlacement, runnerOfOpenSession } from './placement.ts';
import { readSituation } from './read-situation.ts';

const EVENTS_PER_COMMIT = 100;

/**
 * The record changes only together with an ack, and is read after the inbox. So if the inbox still has the
 * same head at the commit, the record is still the one that was read.
 */
export async function drainInbox(context: ServiceContext, itemId: string): Promise<DrainResult> {
  const { store, lanes } = context;
  const entries = await lanes.inbox.peek(itemId, EVENTS_PER_COMMIT);
  if (entries.length === 0) return 'done';
  const { stored, placements, ...known } = await readSituation(context, itemId);
  let record = stored;
  const transaction = store.transaction();
  lanes.inbox.ack(transaction, itemId, entries);

  for (const entry of entries) {
    const circumstances = { ...known, now: Date.now(), acceptedAt: entry.at, seed: entry.id };
    try {
      const decided = decide(record, entry.payload, circumstances);
      record = decided.record;
      known.backlog += decided.effects.filter(({ type }) => type === 'message').length;
      for (const effect of decided.effects) applyEffect(context, transaction, itemId, effect);
    } catch (error) {
      // A pure function would fail the same way again, and hold up the work item for good.
      setAside(context, transaction, { lane: lanes.inbox, key: itemId, entry, error: errorText(error) });
    }
  }

  countPlacement(transaction, runnerOfOpenSession(stored), runnerOfOpenSession(record), placements);
  if (stored?.session && (!record?.session || record.session.status === 'closed'))
    store.briefings.remove(transaction, itemId);
  if (record) {
    store.records.put(transaction, itemId, record);
    transaction.add('HSET', keys.refs, refKey(record.item), itemId);
  } else if (stored) {
    store.records.remove(transaction, itemId);
    // It may have been a tombstone, which was all that kept an old start from running.
    transaction.add('HSET', keys.heardSince, repositoryOf(itemId), 0);
  }
  const [outcome, left] = await Promise.all([transaction.commit(), lanes.inbox.length(itemId)]);
  return outcome === 'committed' && left === 0 ? 'done' : AGAIN;
}
