import { SHARED_KEY } from '../../libs/queue/lanes.ts';
import type { ServiceContext } from '../../libs/service/service.ts';
import type { Transaction } from '../../libs/store/transaction.ts';
import type { Effect } from './decide/effect.ts';

export function applyEffect(
  { store, lanes, audit }: ServiceContext,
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
      lanes.lookups.append(transaction, itemId, effect.lookup);
      break;
    case 'notice':
      lanes.notices.append(transaction, itemId, effect.notice);
      break;
    case 'reaction':
      lanes.reactions.append(transaction, SHARED_KEY, effect.reaction);
      break;
    case 'audit':
      audit.within(transaction, effect.event);
      break;
    default:
      effect satisfies never;
  }
}
