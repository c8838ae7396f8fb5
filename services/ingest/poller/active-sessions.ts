import { settingsFor } from '../../../libs/config/settings.ts';
import { hasOpenSession, type WorkItemRecord } from '../../../libs/domain/record.ts';
import { openRequests } from '../../../libs/domain/request.ts';
import { platformOf } from '../../../libs/platform/registry.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { listTargets, type Target } from './targets.ts';

const LATELY_MS = 10 * 60_000;
/** A question that nobody has answered for this long must not take requests from those that are being answered. */
const LONGEST_WAIT_MS = 24 * 3_600_000;

/** Until when a comment is likely to come, and to be waited for. `ranAt` is when its agent was last seen running. */
export function activeUntil(record: WorkItemRecord, ranAt = 0): number {
  if (!hasOpenSession(record)) return 0;
  const { session } = record;
  const askedAt = Math.max(session.askedAt ?? -Infinity, ...openRequests(session).map(({ openedAt }) => openedAt));
  return Math.max(Math.max(ranAt, session.createdAt, session.lastEventAt ?? 0) + LATELY_MS, askedAt + LONGEST_WAIT_MS);
}

/** Between cycles it reads only the records of running agents, so its cost does not grow with the number of sessions. */
export class ActiveSessions {
  readonly #sessions = new Map<string, { record: WorkItemRecord; ranAt?: number }>();
  #running: string[] = [];
  #readAt = 0;
  #targets = new Map<string, Target>();

  constructor(private readonly context: ServiceContext) {}

  /** Takes every open record, as a cycle has read them. */
  know(records: ReadonlyMap<string, WorkItemRecord>): void {
    if (this.#isWanted()) this.#update([...this.#sessions.keys(), ...records.keys()], records);
  }

  /** Their repositories. In each, `watched` has only the active sessions, the one that ran last first. */
  async targets(): Promise<ReadonlyMap<string, Target>> {
    const { store, config } = this.context;
    if (!this.#isWanted()) return new Map();
    if (Date.now() - this.#readAt < config().polling.activeSeconds * 1000) return this.#targets;
    this.#readAt = Date.now();
    const running = [...(await store.slots.all())].flatMap(([id, { status }]) => (status === 'wanted' ? [] : id));
    const ids = [...new Set([...running, ...this.#running])];
    this.#running = running;
    this.#update(ids, await store.records.getMany(ids), Date.now());
    return this.#targets;
  }

  #isWanted(): boolean {
    const { polling, routing } = this.context.config();
    return routing.enabled && polling.enabled && polling.activeSeconds < polling.intervalSeconds;
  }

  #update(ids: readonly string[], records: ReadonlyMap<string, WorkItemRecord>, ranAt?: number): void {
    const [config, sessions] = [this.context.config(), this.#sessions];
    for (const id of ids) {
      const record = records.get(id);
      if (record) sessions.set(id, { record, ranAt: ranAt ?? sessions.get(id)?.ranAt });
      else sessions.delete(id);
    }
    for (const [id, each] of sessions) if (activeUntil(each.record, each.ranAt) < Date.now()) sessions.delete(id);
    const latestFirst = [...sessions.values()].sort((a, b) => (b.ranAt ?? 0) - (a.ranAt ?? 0));
    const active = latestFirst.map(({ record }) => record);
    // Behind a webhook, only the sources are polled at the interval.
    const isPolled = (target: Target): boolean =>
      target.watched.length > 0 &&
      (target.sources.length > 0 || !platformOf(target).webhook(config).enabled) &&
      settingsFor(config, target).enabled;
    this.#targets = new Map([...listTargets(config.polling.sources, active)].filter(([, each]) => isPolled(each)));
  }
}
