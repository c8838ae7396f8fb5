import { PEOPLE_KEYS } from '../../../libs/config/settings.ts';
import { isEarlier } from '../../../libs/domain/hearing.ts';
import type { InboxEvent } from '../../../libs/domain/inbox/inbox-event.ts';
import { sightingIn } from '../../../libs/domain/inbox/inbox-event.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Actor, WorkItem } from '../../../libs/domain/work-item.ts';
import { type Trace, traceFields } from '../../../libs/event-log/audit-event.ts';
import { enforceBudgets } from './budgets.ts';
import type { Effect } from './decision.ts';
import { type Circumstances, Decision } from './decision.ts';
import { onUpgrade } from './give-ups.ts';
import { onLabel, onState } from './on-change.ts';
import { onChecks } from './on-checks.ts';
import { onChore } from './on-chore.ts';
import { onComment } from './on-comment.ts';
import { onCommentEdit, onTicketEdit } from './on-edit.ts';
import { onHistory } from './on-history.ts';
import { onOutcome } from './on-outcome.ts';
import { onThread } from './on-thread.ts';
import { onOperator } from './operator/on-operator.ts';
import { followProcess } from './process/follow.ts';
import { onProcess } from './process/on-process.ts';
import { updateStatus } from './progress/follow.ts';
import { forwardElsewhere, linkPull } from './pulls.ts';
import { onAssignment } from './triggers.ts';
import { onLateComment } from './unheard.ts';
import { settleLeftOver } from './unread.ts';

export interface Decided {
  /** Undefined when there is nothing worth remembering. */
  record: WorkItemRecord | undefined;
  effects: Effect[];
}

/** What an event means for a work item. Pure: it reads nothing but its arguments, and changes none of them. */
export function decide(stored: WorkItemRecord | undefined, given: InboxEvent, circumstances: Circumstances): Decided {
  // An operator's time is compared with those of comments.
  const event = given.type === 'operator' ? { ...given, at: given.at + (circumstances.clockLead ?? 0) } : given;
  const sighting = sightingIn(event);
  const record = stored ?? (sighting && blankRecord(sighting.item));
  if (!record) {
    const result = { effect: 'noop', reason: 'unknown-work-item' } as const;
    return {
      record,
      effects: event.type === 'operator' ? [{ type: 'reply', requestId: event.requestId, result }] : [],
    };
  }

  // First, since its settings go by its name.
  const named = { ...record };
  if (sighting) refreshItem(named, sighting.item, sighting.at);
  if (circumstances.entryName) named.item = { ...named.item, entryName: circumstances.entryName };
  const decision = new Decision(named, circumstances, traceIn(event));
  if ('item' in event && event.type !== 'history' && forwardElsewhere(decision, event))
    return { record: stored, effects: decision.effects };
  const reason = 'origin' in event && 'at' in event ? whyTooLate(record, event.at, circumstances) : undefined;
  if (reason) decision.log('dispatch.dropped', { reason });
  if (!reason) handle(decision, event);
  else if (event.type === 'comment') onLateComment(decision, event, reason);
  if ('item' in event) bindAccount(decision, event.actor);
  settleLeftOver(decision, record);
  enforceBudgets(decision);
  const isForSession = 'delivers' in event && event.delivers && decision.openSession;
  if (isForSession) linkPull(decision, event.item);
  followProcess(decision, event, record);
  updateStatus(decision);
  decision.record.updatedAt = circumstances.now;
  return {
    record: decision.isForgotten || isBlank(decision.record) ? undefined : decision.record,
    effects: decision.effects,
  };
}

function whyTooLate(
  record: WorkItemRecord,
  at: number,
  { forgottenThrough = 0, acceptedAt }: Circumstances,
): 'before-reset' | 'too-old' | undefined {
  if (isEarlier(at, record.resetAt ?? 0)) return 'before-reset';
  // We can no longer tell whether it has been here before.
  return at <= forgottenThrough && acceptedAt > forgottenThrough && forgottenThrough > 0 ? 'too-old' : undefined;
}

function bindAccount({ settings, record, effects }: Decision, actor: Actor | undefined): void {
  const login = actor?.login.toLowerCase() ?? '';
  // A bot has several accounts, and nobody else can take its name.
  if (actor && !actor.isBot && PEOPLE_KEYS.some((key) => settings[key]?.includes(login)))
    effects.push({ type: 'account', name: `${record.item.host}/${login}`, id: actor.id });
}

function traceIn(event: InboxEvent): Trace {
  if (event.type === 'operator') return { source: 'sessions' };
  return 'origin' in event ? traceFields(event) : {};
}

function handle(decision: Decision, event: InboxEvent): void {
  switch (event.type) {
    case 'comment':
      onComment(decision, event);
      break;
    case 'comment-edit':
      onCommentEdit(decision, event);
      break;
    case 'ticket-edit':
      onTicketEdit(decision, event);
      break;
    case 'label':
      onLabel(decision, event);
      break;
    case 'assignment':
      onAssignment(decision, event);
      break;
    case 'state':
      onState(decision, event);
      break;
    case 'checks':
      onChecks(decision, event);
      break;
    case 'history':
      onHistory(decision, event);
      break;
    case 'upgrade':
      onUpgrade(decision, event.version);
      break;
    case 'thread':
      onThread(decision, event);
      break;
    case 'outcome':
      onOutcome(decision, event);
      break;
    case 'chore':
      onChore(decision, event);
      break;
    case 'operator':
      onOperator(decision, event);
      break;
    case 'process':
      onProcess(decision, event.news);
      break;
    default:
      event satisfies never;
  }
}

function blankRecord(item: WorkItem): WorkItemRecord {
  return {
    item,
    itemAt: 0,
    generation: 0,
    lastOrdinal: 0,
    refusedBeforeStart: [],
    givenUp: [],
    updatedAt: 0,
  };
}

function isBlank({ state, label, control, session, refusedBeforeStart, pullsBeforeStart }: WorkItemRecord): boolean {
  return !state && !label && !control && !session && !pullsBeforeStart && refusedBeforeStart.length === 0;
}

function refreshItem(record: WorkItemRecord, item: WorkItem, at: number): void {
  if (at < record.itemAt) return;
  const known = <Fields extends object>(fields: Fields): Fields =>
    Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Fields;
  record.item = { ...record.item, ...known(item), code: { ...record.item.code, ...known(item.code) } };
  record.itemAt = at;
}
