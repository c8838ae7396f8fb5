import { settingsFor, variantsOf } from '../../libs/config/settings.ts';
import type { InboxEvent } from '../../libs/domain/inbox/inbox-event.ts';
import type { DrainResult } from '../../libs/queue/drain-lane.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { VERSION } from '../../libs/runtime/version.ts';
import { listRunners } from '../../libs/store/runners.ts';
import { expireSeen } from '../../libs/store/seen.ts';
import { rearmable } from './decide/give-ups.ts';
import { whatExpired } from './decide/on-chore.ts';

/** Chores are drained like an inbox, under a key that no work item can have, so one replica does them at a time. */
export const CHORES_KEY = 'chores';

const SHORTEST_PAUSE_MS = 500;
const LONGEST_WATCH_PAUSE_MS = 30_000;
const LONGEST_EXPIRY_PAUSE_MS = 3_600_000;

let lastExpiryAt = 0;

export async function doChores(context: ServiceContext): Promise<DrainResult> {
  const { retention } = context.config();
  const soonestNotice = Math.min(...variantsOf(context.config()).map(({ settings }) => settings.waitNoticeSeconds));
  const quarterOf = (seconds: number, most: number): number =>
    Math.min(Math.max(seconds * 250, SHORTEST_PAUSE_MS), most);
  const expiryPause = quarterOf(Math.min(retention.closedSeconds, retention.dedupeSeconds), LONGEST_EXPIRY_PAUSE_MS);
  if (Date.now() - lastExpiryAt >= expiryPause) {
    await expire(context);
    lastExpiryAt = Date.now();
  }
  await watchRunners(context);
  return { againAt: Date.now() + Math.min(expiryPause, quarterOf(soonestNotice, LONGEST_WATCH_PAUSE_MS)) };
}

/** Keeps Redis and the disk from growing without end. */
async function expire(context: ServiceContext): Promise<void> {
  const { store, config } = context;
  const { retention } = config();
  await expireSeen(store, Date.now() - retention.dedupeSeconds * 1000);
  const open = new Set(await store.records.ids('open'));
  const itemIds = new Set(await store.records.ids());
  for (const [itemId, record] of await store.records.getMany([...itemIds].filter((id) => !open.has(id)))) {
    if (whatExpired(record, retention, Date.now()))
      await tell(context, itemId, { type: 'chore', chore: { kind: 'expire' } });
  }
  for (const [ref, itemId] of await store.refs.all()) {
    if (itemIds.has(itemId)) continue;
    await store.write((transaction) => {
      store.records.expect(transaction, itemId, undefined);
      store.refs.expect(transaction, ref, itemId);
      store.refs.remove(transaction, ref);
    });
  }
}

/** A runner reports its own long waits. One that is away cannot, so that is done for it. */
async function watchRunners(context: ServiceContext): Promise<void> {
  const { store, lanes, config } = context;
  for (const { name, isPresent } of await listRunners(store)) {
    const outbox = lanes.outbox(name);
    for (const itemId of isPresent ? [] : await outbox.pending.ids()) {
      const [head] = await outbox.list(itemId, 1);
      if (!head || Date.now() - head.at < settingsFor(config(), head.payload.place).waitNoticeSeconds * 1000) continue;
      const { ordinal } = head.payload;
      const session = (await store.records.get(itemId))?.session;
      if (session?.runner !== name || session.status !== 'active' || session.toldAwayAt === ordinal) continue;
      await tell(context, itemId, { type: 'chore', chore: { kind: 'runner-away', ordinal } });
    }
  }
}

/** Through the inbox, so that replicas which start together re-arm each message once. */
export async function announceVersion(context: ServiceContext): Promise<void> {
  for (const [itemId, record] of await context.store.records.where('given-up')) {
    if (rearmable(record, VERSION).length > 0) await tell(context, itemId, { type: 'upgrade', version: VERSION });
  }
}

function tell({ store, lanes }: ServiceContext, itemId: string, event: InboxEvent): Promise<void> {
  return store.write((transaction) => lanes.inbox.append(transaction, itemId, event));
}
