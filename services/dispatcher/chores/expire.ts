import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { keys } from '../../../libs/store/keys.ts';
import { whatExpired } from '../decide/on-chore.ts';

/** Keeps Redis and the disk from growing without end. */
export async function expire(context: ServiceContext): Promise<void> {
  await expireDedupeKeys(context);
  const { store, lanes } = context;
  const { retention } = context.config();
  const records = await store.records.all();
  for (const [itemId, record] of records) {
    if (!whatExpired(record, retention, Date.now())) continue;
    const transaction = store.transaction();
    lanes.inbox.append(transaction, itemId, { type: 'chore', chore: { kind: 'expire' } });
    await transaction.commit();
  }
  for (const [ref, itemId] of Object.entries(await store.redis.hgetall(keys.refs))) {
    if (records.has(itemId)) continue;
    const transaction = store
      .transaction()
      .guard('HGET', keys.records, itemId, undefined)
      .guard('HGET', keys.refs, ref, itemId);
    await transaction.add('HDEL', keys.refs, ref).commit();
  }
}

/** A key's score is no earlier than its event, so refusing all that is no later than the newest one removed lets none back in. */
async function expireDedupeKeys({ store, config }: ServiceContext): Promise<void> {
  const cutoff = Date.now() - config().retention.dedupeSeconds * 1000;
  const [newest] = await store.redis.zrevrangebyscore(keys.seen, cutoff, '-inf', 'LIMIT', 0, 1);
  const forgottenThrough = newest && (await store.redis.zscore(keys.seen, newest));
  if (!forgottenThrough) return;
  const latest = Math.max(Number(forgottenThrough), Number(await store.redis.get(keys.forgottenThrough)));
  await store
    .transaction()
    .add('SET', keys.forgottenThrough, latest)
    .add('ZREMRANGEBYSCORE', keys.seen, '-inf', forgottenThrough)
    .commit();
}
