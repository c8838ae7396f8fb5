import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { dayOf } from '../../../libs/domain/usage.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Listing } from '../../../libs/store/listing.ts';
import { lastDays, readUsage } from '../../../libs/store/usage-ledger.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { readSessions } from '../sessions/facts.ts';
import { rowOf, USAGE_DAYS } from './row.ts';

/** Small, since deliveries may share this process and this Redis. */
const AT_ONCE = 50;
const TEND_MS = 60_000;

/** Keeps the listing in step with the work items. */
export class ListingKeeper {
  readonly #context: ServiceContext;
  readonly #inTurn = pLimit(1);
  #sweep: Promise<void> | undefined;
  #isStopped = false;

  constructor(context: ServiceContext) {
    this.#context = context;
  }

  /** The first sweep makes up for a release that set no marks. Returns how to stop. */
  start(): () => void {
    this.#sweepOnce().catch(this.#warn);
    const timer = setInterval(() => this.current().catch(this.#warn), TEND_MS).unref();
    return () => {
      this.#isStopped = true;
      clearInterval(timer);
    };
  }

  /** With all that was written before the call. While a full Redis takes no writes, it is as it last was. */
  async current(): Promise<Listing> {
    const { listing } = this.#context.store;
    const swept = await listing.state.get('swept');
    // Each day, the oldest leaves the sums of usage. Only a listing that was never whole is waited for.
    const sweep = swept === dayOf(Date.now()) ? undefined : this.#sweepOnce().catch(this.#warn);
    if (!swept) await sweep;
    await this.#catchUp().catch(this.#warn);
    return listing;
  }

  readonly #warn = (error: unknown): void => {
    if (!this.#isStopped) this.#context.log.warn(`cannot update the listing: ${errorText(error)}`);
  };

  #catchUp(): Promise<void> {
    return this.#inTurn(async () => {
      for await (const marks of this.#context.store.listing.marks.pages(AT_ONCE)) await this.#update(marks);
    });
  }

  async #update(marks: Map<string, string>): Promise<void> {
    const { store, config } = this.#context;
    const itemIds = [...marks.keys()];
    const [records, entries] = await Promise.all([
      store.records.getMany(itemIds),
      readUsage(store, lastDays(USAGE_DAYS, Date.now()), itemIds),
    ]);
    const sessions = new Map((await readSessions(this.#context, records)).map((facts) => [facts.itemId, facts]));
    await store.listing.update(
      [...marks].map(([itemId, mark]) => {
        const [record, usage] = [records.get(itemId), entries.filter((entry) => entry.itemId === itemId)];
        const row = rowOf({ record, facts: sessions.get(itemId), usage }, config());
        return { itemId, mark, row, ref: record && formatRef(record.item) };
      }),
    );
  }

  #sweepOnce(): Promise<void> {
    this.#sweep ??= this.#sweepAll().finally(() => {
      this.#sweep = undefined;
    });
    return this.#sweep;
  }

  async #sweepAll(): Promise<void> {
    const { store } = this.#context;
    const { marks, rows, state } = store.listing;
    const today = dayOf(Date.now());
    const known = await Promise.all([store.records.ids('started'), store.records.ids('armed'), rows.ids()]);
    // The ledger outlives the records. Once a work item has a row, that names it.
    const spent = (await state.get('swept')) ? [] : await readUsage(store, lastDays(USAGE_DAYS, Date.now()));
    const itemIds = [...new Set([...known.flat(), ...spent.map(({ itemId }) => itemId)])];
    for (let from = 0; from < itemIds.length; from += AT_ONCE) {
      if (this.#isStopped) return;
      await store.write((transaction) => {
        for (const itemId of itemIds.slice(from, from + AT_ONCE)) marks.put(transaction, itemId, randomUUID());
      });
      await this.#catchUp();
    }
    await store.write((transaction) => state.put(transaction, 'swept', today));
  }
}
