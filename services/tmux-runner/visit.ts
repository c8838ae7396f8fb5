import { randomUUID } from 'node:crypto';
import { type Settings, settingsFor } from '../../libs/config/settings.ts';
import { isAuthorized } from '../../libs/domain/authorization.ts';
import type { RunnerOutcome } from '../../libs/domain/inbox/runner-events.ts';
import type { Message } from '../../libs/domain/message.ts';
import type { Terminal } from '../../libs/domain/notice.ts';
import type { WantedSession, WorkItemRecord } from '../../libs/domain/record.ts';
import type { Activity, SessionState } from '../../libs/domain/session-state.ts';
import { auditEvent, type FieldsOf } from '../../libs/event-log/audit-event.ts';
import type { EventName } from '../../libs/event-log/catalogue/catalogue.ts';
import { formatRef } from '../../libs/platform/refs.ts';
import type { DrainResult } from '../../libs/queue/drain-lane.ts';
import type { Entry } from '../../libs/queue/lane.ts';
import type { Transaction } from '../../libs/store/transaction.ts';
import type { Runner } from './runner.ts';

/** What a step asks for next. `revisit` reads everything again at once. */
export type Next = DrainResult | 'revisit';

/** Another worker has changed the session since it was read. */
export class Overtaken extends Error {}

export interface Snapshot {
  itemId: string;
  record: WorkItemRecord;
  wanted: WantedSession;
  state: SessionState;
  /** False when `state` is new and not yet in Redis. */
  isStored: boolean;
  /** The head of the outbox. */
  waiting: Entry<Message>[];
}

/** One look at one session. Steps change `state` and add to the transaction; `save` commits both or neither. */
export class Visit {
  readonly runner: Runner;
  readonly itemId: string;
  readonly record: WorkItemRecord;
  readonly wanted: WantedSession;
  state: SessionState;
  waiting: Entry<Message>[];
  #saved: string;
  #storedRevision: string | undefined;
  #transaction: Transaction | undefined;

  constructor(runner: Runner, { itemId, record, wanted, state, isStored, waiting }: Snapshot) {
    this.runner = runner;
    this.itemId = itemId;
    this.record = record;
    this.wanted = wanted;
    this.state = state;
    this.waiting = waiting;
    this.#saved = JSON.stringify(state);
    this.#storedRevision = isStored ? state.revision : undefined;
  }

  get routing(): Settings {
    return settingsFor(this.runner.config(), this.record.item);
  }

  get ref(): string {
    return formatRef(this.record.item);
  }

  get transaction(): Transaction {
    this.#transaction ??= this.runner.store.transaction();
    return this.#transaction;
  }

  /** The waiting messages, up to the first that is held by a pause or withdrawn. */
  get deliverable(): Message[] {
    const { heldAfter = Number.POSITIVE_INFINITY } = this.wanted;
    const messages = this.waiting.map(({ payload }) => payload);
    const end = messages.findIndex((message) => message.ordinal > heldAfter || this.whyWithdrawn(message));
    return end < 0 ? messages : messages.slice(0, end);
  }

  /** A message is due, or a person wants to attach to an agent that is not running. */
  get needsAgent(): boolean {
    const isWakeWanted = (this.wanted.awakeUntil ?? 0) > Date.now();
    return this.deliverable.length > 0 || (isWakeWanted && this.state.activity === 'hibernated');
  }

  /** Why a waiting message must not be delivered after all. */
  whyWithdrawn({ id, author }: Message): 'dropped-by-operator' | 'unauthorized-actor' | undefined {
    if (this.wanted.dropped?.includes(id)) return 'dropped-by-operator';
    return author && !isAuthorized(author, this.routing.authorizedUsers) ? 'unauthorized-actor' : undefined;
  }

  get terminal(): Terminal | undefined {
    const { tmuxName } = this.state;
    return tmuxName ? { tmuxName, socket: this.routing.tmux.socket, runner: this.runner.name } : undefined;
  }

  get agentFields(): { harness: string; harness_session_id?: string; tmux_target?: string } {
    const { harness, agent, conversationId, tmuxName } = this.state;
    const harness_session_id = agent?.signals?.conversationId ?? agent?.conversationId ?? conversationId;
    return { harness, harness_session_id, tmux_target: tmuxName };
  }

  setActivity(activity: Activity): void {
    if (this.state.activity === activity) return;
    this.state.activity = activity;
    this.state.activitySince = Date.now();
  }

  log<Name extends EventName>(name: Name, fields: FieldsOf<Name>): void {
    this.runner.audit.within(this.transaction, auditEvent(name, { work_item: this.ref, ...fields }));
  }

  report(outcome: RunnerOutcome): void {
    const event = { type: 'outcome', generation: this.state.generation, outcome } as const;
    this.runner.lanes.inbox.append(this.transaction, this.itemId, event);
  }

  /** Takes the first `count` messages off the outbox. At most once between saves. */
  take(count: number): Message[] {
    const entries = this.waiting.splice(0, count);
    this.runner.lanes.outbox(this.runner.name).ack(this.transaction, this.itemId, entries);
    return entries.map(({ payload }) => payload);
  }

  async save(): Promise<void> {
    if (!this.#transaction && JSON.stringify(this.state) === this.#saved) return;
    this.state.revision = randomUUID();
    this.runner.store.sessions.put(this.transaction, this.itemId, this.state);
    const expected = this.#storedRevision && `{"revision":"${this.#storedRevision}"`;
    const transaction = this.transaction.guard('HGET', this.runner.store.sessions.key, this.itemId, expected);
    this.#transaction = undefined;
    if ((await transaction.commit()) === 'conflict') throw new Overtaken();
    this.#storedRevision = this.state.revision;
    this.#saved = JSON.stringify(this.state);
  }
}
