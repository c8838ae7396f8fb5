import { klona } from 'klona/json';
import type { Config } from '../../../libs/config/schema.ts';
import { lendsToken, PEOPLE_KEYS, type Settings, settingsFor } from '../../../libs/config/settings.ts';
import { bindLogins } from '../../../libs/domain/hearing.ts';
import type { OperatorResult } from '../../../libs/domain/inbox/operator-events.ts';
import type { ChecksEvent, TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Lookup, ProcessTask } from '../../../libs/domain/lookup.ts';
import type { Briefing, Message, MessageTrace, Missed, ThreadEntry } from '../../../libs/domain/message.ts';
import type { Alert, Notice, NoticeContent, Reaction } from '../../../libs/domain/notice.ts';
import type { ProcessResult } from '../../../libs/domain/process/requests.ts';
import type { LabelChange } from '../../../libs/domain/process/state.ts';
import type { StatusChange } from '../../../libs/domain/process/status.ts';
import type { StatusUpdate } from '../../../libs/domain/progress.ts';
import type { Proposal, ProposalResult, PushedProposal } from '../../../libs/domain/proposal.ts';
import type { WantedSession, WorkItemRecord } from '../../../libs/domain/record.ts';
import { type Rosters, withMembers } from '../../../libs/domain/roster.ts';
import type { Usage } from '../../../libs/domain/usage.ts';
import type { Version } from '../../../libs/domain/versions.ts';
import { isFromTicket, type Place, placeOf, type WorkItem } from '../../../libs/domain/work-item.ts';
import { type AuditEvent, auditEvent, type FieldsOf, type Trace } from '../../../libs/event-log/audit-event.ts';
import type { EventName } from '../../../libs/event-log/catalogue/catalogue.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { KnownRunner } from '../../../libs/store/runners.ts';

/** What a decision asks for. All of it commits with the record, or none of it does. */
export type Effect =
  | { type: 'message'; runner: string; message: Message }
  /** The wanted session changed: its runner should look again. */
  | { type: 'reconcile'; runner: string }
  | { type: 'briefing'; briefing: Briefing }
  /** In place of the waiting message with the same id. */
  | { type: 'revision'; runner: string; message: Message }
  | { type: 'version'; nodeId: string; version: Version }
  /** All that is kept from the agent now. */
  | { type: 'missed'; missed: Missed | undefined }
  | { type: 'account'; name: string; id: string }
  | { type: 'lookup'; lookup: Lookup }
  | { type: 'notice'; notice: Notice }
  | { type: 'reaction'; reaction: Reaction }
  | { type: 'alert'; alert: Alert }
  | { type: 'link'; pullId: string; linked: boolean }
  /** The event is another work item's. */
  | { type: 'forward'; event: TicketEvent | ChecksEvent }
  /** An event out of a history is accepted after all. */
  | { type: 'replay'; event: TicketEvent }
  | { type: 'reply'; requestId: string; result: OperatorResult | ProcessResult | ProposalResult }
  | { type: 'push'; runner: string; proposal: Proposal }
  | { type: 'proposal'; proposal: PushedProposal }
  | { type: 'status'; update: StatusUpdate }
  | { type: 'label'; change: LabelChange }
  | { type: 'commit-status'; change: StatusChange }
  | { type: 'task'; runner: string; task: ProcessTask }
  | { type: 'usage'; day: string; ref: string; usage: Usage }
  | { type: 'audit'; event: AuditEvent };

export interface Neighbour {
  item: WorkItem;
  hasOpenSession: boolean;
}

/** What the agent has been given, or is about to be. */
export interface Told {
  briefing?: Briefing;
  /** The agent has not been given its briefing, nor is that on its way. */
  isBriefingUnsent: boolean;
  /** Of the latest comments, by node id. */
  versions: Record<string, Version>;
  /** The latest delivered messages. */
  history: ThreadEntry[];
  /** The outbox, of which the first `sent` may have reached the agent. */
  waiting: Message[];
  sent: number;
}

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
  /** Given when a session could start or move. */
  runners?: KnownRunner[];
  /** By id, for each pull request that the record or the event names: the work item that it is linked to. */
  owners?: ReadonlyMap<string, Neighbour>;
  /** By `refKey`: the work items with an open session among those that the event names. */
  openSessions?: ReadonlyMap<string, WorkItem>;
  /** The dedupe keys that have been seen, among those of a history's events. */
  seen?: ReadonlySet<string>;
  /** By all work items together. Given only when there is a limit on it. */
  usedToday?: Usage;
  /** The same for those of this repository. */
  usedTodayHere?: Usage;
  /** As `keys.accounts` has them. */
  accounts?: ReadonlyMap<string, string>;
  /** As `withEntryName` gives it. */
  entryName?: string;
  /** Of the groups that its settings name. */
  rosters?: Rosters;
  /** Given when the session has any. */
  missed?: Missed;
  /** How far the clock of the work item's platform is ahead of ours. */
  clockLead?: number;
  /** Given for an edit and an upgrade. */
  told?: Told;
  /** How many messages are in the work item's outbox. */
  backlog?: number;
  /** Dedupe keys of events up to this time have expired. */
  forgottenThrough?: number;
}

/** One decision in the making: a private copy of the record, and the effects so far. */
export class Decision {
  readonly record: WorkItemRecord;
  readonly circumstances: Circumstances;
  readonly settings: Settings;
  readonly effects: Effect[] = [];
  /** The record is past its retention, and goes. */
  isForgotten = false;
  readonly #trace: Trace;

  constructor(record: WorkItemRecord, circumstances: Circumstances, trace: Trace) {
    this.record = klona(record);
    this.circumstances = circumstances;
    const settings = settingsFor(circumstances.config, record.item);
    const idOf = (login: string): string | undefined => circumstances.accounts?.get(`${record.item.host}/${login}`);
    // Where an agent can post as we do, being in a group does not make that account obeyed.
    const except = lendsToken(circumstances.config, settings) ? this.ownAccount : undefined;
    for (const key of PEOPLE_KEYS) {
      const people = settings[key];
      if (people) settings[key] = withMembers(bindLogins(people, idOf), circumstances.rosters, except);
    }
    this.settings = settings;
    this.#trace = trace;
  }

  get ref(): string {
    return formatRef(this.record.item);
  }

  /** For comparing with the times of comments. */
  get platformNow(): number {
    return this.circumstances.now + (this.circumstances.clockLead ?? 0);
  }

  /** The id of the account that we post as, once we have posted. */
  get ownAccount(): string | undefined {
    return this.circumstances.accounts?.get(this.record.item.host);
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

  /** Only what a person did on the ticket gets a reaction. */
  react({ kind, origin, place, comment }: MessageTrace, state: Reaction['state']): void {
    const { reactions } = this.settings;
    if (!reactions.enabled || !reactions[state] || !isFromTicket(origin) || (kind !== 'start' && kind !== 'comment'))
      return;
    this.effects.push({ type: 'reaction', reaction: { ref: this.ref, place, comment, state } });
  }

  alert(event: Alert['event'], cause?: Alert['cause']): void {
    this.effects.push({ type: 'alert', alert: { event, cause, ref: this.ref, url: this.record.item.url } });
  }

  reconcile(): void {
    if (this.record.session) this.effects.push({ type: 'reconcile', runner: this.record.session.runner });
  }
}
