import type { Config } from '../../../libs/config/schema.ts';
import type { MessageTrace } from '../../../libs/domain/message.ts';
import type { Alert, NoticeContent, Reaction } from '../../../libs/domain/notice.ts';
import type { WantedSession, WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Usage } from '../../../libs/domain/usage.ts';
import { type Place, placeOf } from '../../../libs/domain/work-item.ts';
import { auditEvent, type FieldsOf, type Trace } from '../../../libs/event-log/audit-event.ts';
import type { EventName } from '../../../libs/event-log/catalogue/catalogue.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { Effect } from './effect.ts';

/** Everything outside the record and the event that a decision may depend on. */
export interface Circumstances {
  config: Config;
  now: number;
  /** When the event entered the inbox. */
  acceptedAt: number;
  /** Random, and different for each event. */
  seed: string;
  /** The runner that a new session should go to. */
  runner: string;
  /** By all work items together. Given only when there is a limit on it. */
  usedToday?: Usage;
  /** How many messages are in the work item's outbox. */
  backlog?: number;
  /** Dedupe keys of events up to this time have expired. */
  forgottenThrough?: number;
}

/** One decision in the making: a private copy of the record, and the effects so far. */
export class Decision {
  readonly record: WorkItemRecord;
  readonly circumstances: Circumstances;
  readonly effects: Effect[] = [];
  /** The record is past its retention, and goes. */
  isForgotten = false;
  readonly #trace: Trace;

  constructor(record: WorkItemRecord, circumstances: Circumstances, trace: Trace) {
    this.record = structuredClone(record);
    this.circumstances = circumstances;
    this.#trace = trace;
  }

  get routing(): Config['routing'] {
    return this.circumstances.config.routing;
  }

  get ref(): string {
    return formatRef(this.record.item);
  }

  /** The session, unless there is none or it is closed. */
  get openSession(): WantedSession | undefined {
    return this.record.session?.status === 'closed' ? undefined : this.record.session;
  }

  log<Name extends EventName>(name: Name, fields: FieldsOf<Name>): void {
    this.effects.push({ type: 'audit', event: auditEvent(name, { work_item: this.ref, ...this.#trace, ...fields }) });
  }

  notify(content: NoticeContent, place: Place = this.record.item): void {
    this.effects.push({ type: 'notice', notice: { ref: this.ref, place: placeOf(place), content } });
  }

  /** Only what a person did on GitHub gets a reaction. */
  react({ kind, origin, place, comment }: MessageTrace, state: Reaction['state']): void {
    const { reactions } = this.routing;
    const fromGitHub = origin.source === 'gh-webhook' || origin.source === 'poll';
    if (!reactions.enabled || !reactions[state] || !fromGitHub || (kind !== 'start' && kind !== 'comment')) return;
    this.effects.push({ type: 'reaction', reaction: { ref: this.ref, place, comment, state } });
  }

  alert(event: Alert['event']): void {
    this.effects.push({ type: 'alert', alert: { event, ref: this.ref, url: this.record.item.url } });
  }

  reconcile(): void {
    if (this.record.session) this.effects.push({ type: 'reconcile', runner: this.record.session.runner });
  }
}
