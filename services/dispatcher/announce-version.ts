import type { ServiceContext } from '../../libs/runtime/service.ts';
import { VERSION } from '../../libs/runtime/version.ts';
import { rearmable } from './decide/on-upgrade.ts';

/** Through the inbox, so that replicas which start together re-arm each message once. */
export async function announceVersion({ store, lanes }: ServiceContext): Promise<void> {
  for (const [itemId, record] of await store.records.all()) {
    if (rearmable(record, VERSION).length === 0) continue;
    const transaction = store.transaction();
    lanes.inbox.append(transaction, itemId, { type: 'upgrade', version: VERSION });
    await transaction.commit();
  }
}
