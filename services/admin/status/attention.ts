import type { Needs, NeedyItem } from '../../../libs/api/console.ts';
import { type Attention, attentionKindSchema } from '../../../libs/api/diagnosis.ts';
import { variantsOf } from '../../../libs/config/settings.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import type { LogLine } from '../../../libs/event-log/log-line.ts';
import { tailEvents } from '../../../libs/event-log/read-events.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { Listing } from '../../../libs/store/listing.ts';
import { listRunners } from '../../../libs/store/runners.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
import { type AdminContext, byRef } from '../api.ts';
import { deliveriesOf, listSetAside } from '../deliveries/list.ts';
import { wordStep } from '../explain/steps.ts';
import { readSessions, type SessionFacts } from '../sessions/facts.ts';
import { viewSession } from '../sessions/view.ts';
import { needsOf, needsOfUnstarted } from './needs.ts';

const RECENT_ERRORS = { level: 'error', since: '1d', limit: 20 } as const;
const DAY_MS = 86_400_000;
const SHOWN_DELIVERIES = 3;
const ALL = 2 ** 31;

interface Needy {
  ref: string;
  record: WorkItemRecord;
  facts: SessionFacts | undefined;
  needs: Attention[];
}

const rank = ({ kind }: Attention): number => attentionKindSchema.options.indexOf(kind);
const rankOf = ({ needs }: Needy): number => Math.min(...needs.map(rank));

/** Tells what needs a person, the most pressing first. It reads only the work items that do. */
export class AttentionReader {
  readonly #context: AdminContext;
  #errors: { path: string; cursor: string; lines: LogLine[] } | undefined;

  constructor(context: AdminContext) {
    this.#context = context;
  }

  async list(): Promise<Attention[]> {
    const listing = await this.#context.listing.current();
    const away = (await listRunners(this.#context.store)).filter(({ isPresent }) => !isPresent);
    const itemIds = await Promise.all([
      listing.ids({ order: 'needs' }),
      this.#longHeld(listing, ALL),
      ...away.map(({ name }) => listing.ids({ tag: `runner=${name}` })),
    ]);
    const rows = (await this.#read(itemIds.flat())).flatMap(({ needs }) => needs);
    return [...rows, ...(await this.#recentErrors())].sort((a, b) => rank(a) - rank(b));
  }

  /** An absent runner is one row of the status, so it does not bring in each of its sessions here. */
  async byWorkItem(limit: number): Promise<Needs> {
    const listing = await this.#context.listing.current();
    const [first, size, held, setAside, errors] = await Promise.all([
      listing.ids({ order: 'needs' }, 0, limit, 'rising'),
      listing.size({ order: 'needs' }),
      this.#longHeld(listing, limit + 1),
      listSetAside(this.#context.store, limit),
      this.#recentErrors(),
    ]);
    const needy = (await this.#read([...first, ...held])).sort((a, b) => rankOf(a) - rankOf(b));
    const items = needy.slice(0, limit).map(
      ({ ref, record, facts, needs }): NeedyItem => ({
        ...{ ref, needs, title: cleanText(record.item.title).text },
        session: facts ? viewSession(facts, this.#context.config()) : null,
        deliveries: facts ? deliveriesOf(facts).slice(0, SHOWN_DELIVERIES) : [],
      }),
    );
    return { items, more: Math.max(size, needy.length) - items.length, setAside, errors };
  }

  #longHeld(listing: Listing, count: number): Promise<string[]> {
    const soonest = Math.min(...variantsOf(this.#context.config()).map(({ settings }) => settings.waitNoticeSeconds));
    return listing.idsUpTo('held', Date.now() - soonest * 1000, count);
  }

  async #read(itemIds: string[]): Promise<Needy[]> {
    const { store, config } = this.#context;
    const records = await store.records.getMany([...new Set(itemIds)]);
    const sessions = new Map((await readSessions(this.#context, records)).map((facts) => [facts.itemId, facts]));
    return [...records]
      .map(([itemId, record]): Needy => {
        const facts = sessions.get(itemId);
        const needs = [...(facts ? needsOf(facts, config()) : []), ...needsOfUnstarted(record)];
        return { ref: formatRef(record.item), record, facts, needs };
      })
      .filter(({ needs }) => needs.length > 0)
      .sort(byRef);
  }

  /** The log is read on from where the last call left it. An unreadable one must not hide the rest. */
  async #recentErrors(): Promise<Attention[]> {
    const { path } = this.#context.config().eventLog;
    const known = this.#errors?.path === path ? this.#errors : undefined;
    const tail = await tailEvents(path, RECENT_ERRORS, known?.cursor).catch(() => undefined);
    if (!tail) return [];
    const lines = [...(known?.lines ?? []), ...tail.events]
      .filter(({ ts }) => Date.parse(ts) > Date.now() - DAY_MS)
      .slice(-RECENT_ERRORS.limit);
    this.#errors = { path, cursor: tail.cursor, lines };
    return lines
      .toReversed()
      .map((line) => ({ workItem: String(line.work_item ?? ''), kind: 'recent-error', detail: wordStep(line).text }));
  }
}
