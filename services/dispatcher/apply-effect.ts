import { processLookupKey } from '../../libs/domain/lookup.ts';
import { putAnswer } from '../../libs/queue/ask.ts';
import { SHARED_KEY } from '../../libs/queue/lanes.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { keys } from '../../libs/store/keys.ts';
import type { Transaction } from '../../libs/store/transaction.ts';
import { recordUsage } from '../../libs/store/usage-ledger.ts';
import type { Effect } from './decide/effect.ts';

export function applyEffect(
  { store, lanes, audit, config }: ServiceContext,
  transaction: Transaction,
  itemId: string,
  effect: Effect,
): void {
  switch (effect.type) {
    case 'message':
      lanes.outbox(effect.runner).append(transaction, itemId, effect.message);
      break;
    case 'reconcile':
      lanes.outbox(effect.runner).nudge(transaction, itemId);
      break;
    case 'briefing':
      store.briefings.put(transaction, itemId, effect.briefing);
      break;
    case 'lookup':
      lanes.lookups.append(
        transaction,
        effect.lookup.kind === 'process' ? processLookupKey(itemId) : itemId,
        effect.lookup,
      );
      break;
    case 'label':
      lanes.labels.append(transaction, itemId, effect.change);
      break;
    case 'task':
      lanes.inspections(effect.runner).append(transaction, effect.runner, effect.task);
      break;
    case 'notice':
      lanes.notices.append(transaction, itemId, effect.notice);
      break;
    case 'reaction':
      lanes.reactions.append(transaction, SHARED_KEY, effect.reaction);
      break;
    case 'alert':
      lanes.alerts.append(transaction, SHARED_KEY, effect.alert);
      break;
    case 'link':
      if (effect.linked) transaction.add('HSET', keys.links, effect.pullId, itemId);
      else transaction.add('HDEL', keys.links, effect.pullId);
      break;
    case 'reply':
      putAnswer(transaction, effect.requestId, effect.result);
      break;
    case 'usage':
      recordUsage(transaction, { ...effect, itemId }, config().retention.usageDays);
      break;
    case 'audit':
      audit.within(transaction, effect.event);
      break;
    default:
      effect satisfies never;
  }
}
