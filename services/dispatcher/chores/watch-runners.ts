import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { listRunners } from '../../../libs/store/runners.ts';

/** A runner reports its own long waits. One that is away cannot, so that is done for it. */
export async function watchRunners({ store, lanes, config }: ServiceContext): Promise<void> {
  const patienceMs = config().routing.waitNoticeSeconds * 1000;
  for (const { name, isPresent } of await listRunners(store)) {
    const outbox = lanes.outbox(name);
    for (const itemId of isPresent ? [] : await store.redis.hkeys(outbox.pendingKey)) {
      const [head] = await outbox.peek(itemId, 1);
      if (!head || Date.now() - head.at < patienceMs) continue;
      const { ordinal } = head.payload;
      const session = (await store.records.get(itemId))?.session;
      if (session?.runner !== name || session.status !== 'active' || session.toldAwayAt === ordinal) continue;
      const transaction = store.transaction();
      lanes.inbox.append(transaction, itemId, { type: 'chore', chore: { kind: 'runner-away', ordinal } });
      await transaction.commit();
    }
  }
}
