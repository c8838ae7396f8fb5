import { z } from 'zod';
import { settingsFor } from '../../libs/config/settings.ts';
import { checkoutSchema } from '../../libs/domain/checkout.ts';
import type { InboxEvent } from '../../libs/domain/inbox/inbox-event.ts';
import type { WorkItemRecord } from '../../libs/domain/record.ts';
import type { SessionState } from '../../libs/domain/session-state.ts';
import { type WorkItem, workItemSchema } from '../../libs/domain/work-item.ts';
import { putAnswer } from '../../libs/queue/ask.ts';
import type { Consumer, Verdict, Work } from '../../libs/queue/consume.ts';
import type { Entry } from '../../libs/queue/lane.ts';
import { setAside } from '../../libs/queue/set-aside.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { listDamaged } from '../../libs/store/damage.ts';
import { UnreadableValue } from '../../libs/store/table.ts';
import { versionOf } from '../../libs/store/transaction.ts';

/** Events that need a record which cannot be read are set aside, so their authors are told and a reset gets its turn. */
export function despiteDamage(context: ServiceContext, inbox: Consumer<InboxEvent>): Consumer<InboxEvent> {
  async function handle(work: Work<InboxEvent>, count: number): Promise<Verdict> {
    const { key, head, transaction } = work;
    try {
      const verdict = await inbox.handle({ ...work, entries: work.entries.slice(0, count) });
      return verdict.outcome === 'done' ? { taken: count, ...verdict } : verdict;
    } catch (error) {
      if (!(error instanceof UnreadableValue)) throw error;
      if (count > 1) return handle(work, 1);
      setAside(context, transaction, { lane: inbox.lane, key, entry: head, error: error.message });
      if (head.payload.type === 'operator')
        putAnswer(transaction, head.payload.requestId, { effect: 'rejected', reason: 'set-aside' });
      return { outcome: 'done', taken: 1 };
    }
  }
  return {
    ...inbox,
    async handle(work) {
      if (isReset(work.head)) await mend(context, work.key);
      const nextReset = work.entries.findIndex((entry, index) => index > 0 && isReset(entry));
      return handle(work, nextReset < 0 ? work.entries.length : nextReset);
    },
  };
}

function isReset({ payload }: Entry<InboxEvent>): boolean {
  return payload.type === 'operator' && payload.action.verb === 'reset';
}

const ifThere = <Value>(schema: z.ZodType<Value>): z.ZodType<Value | undefined> => schema.optional().catch(undefined);

/** What a record or a session's state may still tell. */
const remainsSchema = z
  .object({
    item: ifThere(workItemSchema),
    generation: ifThere(z.number().int()),
    runner: ifThere(z.string()),
    harness: ifThere(z.string()),
    session: ifThere(z.object({ runner: z.string(), harness: z.string() })),
    home: ifThere(z.object({ checkout: checkoutSchema })),
  })
  .partial();
type Remains = z.infer<typeof remainsSchema>;

function remainsOf(found: object | undefined): Remains {
  try {
    return remainsSchema.parse(found instanceof UnreadableValue ? JSON.parse(found.stored) : found);
  } catch {
    return {};
  }
}

function damageIn(error: unknown): UnreadableValue {
  if (error instanceof UnreadableValue) return error;
  throw error;
}

/** Replaces what cannot be read with just enough for a reset to end the agent and clear its traces in the usual way. */
async function mend(context: ServiceContext, itemId: string): Promise<void> {
  const { store, lanes, config } = context;
  const [record, state, briefing, slot] = await Promise.all(
    [store.records, store.sessions, store.briefings, store.slots].map((table) => table.get(itemId).catch(damageIn)),
  );
  if (![record, state, briefing, slot].some((found) => found instanceof UnreadableValue)) return;

  const [ofRecord, ofState] = [remainsOf(record), remainsOf(state)];
  const runner = ofState.runner ?? ofRecord.session?.runner ?? config().runner.name;
  const { defaultHarness } = ofRecord.item ? settingsFor(config(), ofRecord.item) : config().routing;
  const harness = ofState.harness ?? ofRecord.session?.harness ?? defaultHarness;
  const waiting = await lanes.outbox(runner).list(itemId, Number.MAX_SAFE_INTEGER);
  const generation = Math.max(
    ofRecord.generation ?? 1,
    ofState.generation ?? 1,
    waiting.at(-1)?.payload.generation ?? 1,
  );
  const transaction = store.transaction();

  if (record instanceof UnreadableValue) {
    // The index was written with the record, and the runner's load counts on it.
    const status = (await store.records.ids('open')).includes(itemId) ? 'active' : 'closed';
    const session = {
      status,
      runner,
      harness,
      createdAt: 0,
      requestedAt: 0,
      told: [],
    } satisfies WorkItemRecord['session'];
    const item = ofRecord.item ?? (await itemByName(context, itemId));
    const blank = { itemAt: 0, lastOrdinal: 0, refusedBeforeStart: [], givenUp: [], updatedAt: Date.now() };
    store.records.expect(transaction, itemId, versionOf(record.stored));
    store.records.put(transaction, itemId, { ...blank, item, generation, session });
    for (const [pullId, owner] of await store.links.all())
      if (owner === itemId) store.links.remove(transaction, pullId);
  }
  if (state instanceof UnreadableValue) {
    const [tmuxName] = [...(await store.tmuxNames.all())].find(([, owner]) => owner === itemId) ?? [];
    const home = { ...ofState.home, tmuxName };
    const dead: SessionState = {
      phase: 'dead',
      generation,
      runner,
      harness,
      home,
      conversation: {},
      delivery: { seq: 0 },
    };
    store.sessions.put(transaction, itemId, dead);
  }
  if (briefing instanceof UnreadableValue) store.briefings.remove(transaction, itemId);
  if (slot instanceof UnreadableValue) store.slots.remove(transaction, itemId);
  await transaction.commit();
}

/** The next event from its platform fills in the rest. */
async function itemByName({ store }: ServiceContext, itemId: string): Promise<WorkItem> {
  const { named } = (await listDamaged(store)).find((each) => each.itemId === itemId) ?? {};
  if (!named) throw new Error(`${itemId} has no name`);
  const [, host = '', repoId = ''] = /^(.*)\/(.*)#/.exec(itemId) ?? [];
  const { number, ...repository } = { ...named, host, repoId };
  return { ...repository, number, code: repository, kind: 'issue', title: '', url: '' };
}
