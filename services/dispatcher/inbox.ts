import type { InboxEvent } from '../../libs/domain/inbox/inbox-event.ts';
import { lookupKey, processTaskKey } from '../../libs/domain/lookup.ts';
import type { Message } from '../../libs/domain/message.ts';
import { milestonesBetween } from '../../libs/domain/milestones.ts';
import { hasOpenSession, type WorkItemRecord } from '../../libs/domain/record.ts';
import { dayOf, NO_USAGE } from '../../libs/domain/usage.ts';
import { workItemId } from '../../libs/domain/work-item.ts';
import { auditEvent, traceFields } from '../../libs/event-log/audit-event.ts';
import { formatRef, refKey } from '../../libs/platform/refs.ts';
import { putAnswer } from '../../libs/queue/ask.ts';
import type { Consumer } from '../../libs/queue/consume.ts';
import type { Entry } from '../../libs/queue/lane.ts';
import { SHARED_KEY } from '../../libs/queue/lanes.ts';
import { setAside } from '../../libs/queue/set-aside.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { acceptOnce, markRecordForgotten, repeatKeys } from '../../libs/store/seen.ts';
import type { Transaction } from '../../libs/store/transaction.ts';
import { recordUsage } from '../../libs/store/usage-ledger.ts';
import { addVersion, clearVersions } from '../../libs/store/versions.ts';
import { errorText } from '../../libs/text/error-text.ts';
import { type Decided, decide } from './decide/decide.ts';
import type { Circumstances, Effect } from './decide/decision.ts';
import { countPlacement, needsTold, readSituation } from './situation.ts';
import { vetting } from './vet.ts';

/**
 * The record changes only together with an ack, and is read after the inbox. So if the inbox still has the
 * same head at the commit, the record is still the one that was read.
 */
export function inboxConsumer(context: ServiceContext): Consumer<InboxEvent> {
  const { store, lanes } = context;
  return {
    lane: lanes.inbox,
    batch: 100,
    async handle(work) {
      const { key: itemId, entries: batch, transaction } = work;
      const alone = batch.findIndex(({ payload }) => needsTold(payload));
      const entries = alone < 0 ? batch : batch.slice(0, Math.max(alone, 1));
      const situation = await readSituation(
        context,
        transaction,
        itemId,
        entries.map(({ payload }) => payload),
      );
      const { stored, round: _, outbox = [], ...known } = situation;
      let record = stored;

      const vet = vetting(context, known.config, work);
      for (const entry of entries) {
        const { id, at, payload } = entry;
        const rosters = await vet(entry, record);
        if (rosters === 'held') continue;
        let decided: Decided;
        try {
          decided = decideWithReplays(record, payload, {
            ...known,
            rosters,
            now: Date.now(),
            acceptedAt: at,
            seed: id,
          });
        } catch (error) {
          // A pure function would fail the same way again, and hold up the work item for good.
          setAside(context, transaction, { lane: lanes.inbox, key: itemId, entry, error: errorText(error) });
          if (payload.type === 'operator')
            putAnswer(transaction, payload.requestId, { effect: 'rejected', reason: 'set-aside' });
          continue;
        }
        recordSpending(context, transaction, record, decided);
        record = decided.record;
        for (const effect of decided.effects) {
          applyEffect(context, transaction, itemId, effect, outbox);
          if (effect.type === 'message') known.backlog += 1;
          if (effect.type === 'missed') known.missed = effect.missed;
          if (effect.type === 'replay') for (const key of repeatKeys(effect.event)) known.seen.add(key);
        }
      }

      countPlacement(store, transaction, situation, record);
      if ((stored?.session || record?.session) && !hasOpenSession(record)) {
        store.briefings.remove(transaction, itemId);
        store.missed.remove(transaction, itemId);
        clearVersions(transaction, itemId);
      }
      if (record) {
        store.records.put(transaction, itemId, record, stored);
        store.refs.put(transaction, refKey(record.item), itemId);
      } else if (stored) {
        store.records.remove(transaction, itemId);
        store.statusComments.remove(transaction, itemId);
        markRecordForgotten(transaction, itemId);
      }
      return { outcome: 'done', taken: entries.length };
    },
  };
}

/** An issue's replayed events are decided at once, ahead of whatever was written after them. */
function decideWithReplays(
  stored: WorkItemRecord | undefined,
  event: InboxEvent,
  circumstances: Circumstances,
): Decided {
  let { record, effects } = decide(stored, event, circumstances);
  for (const [index, effect] of [...effects].entries()) {
    if (effect.type !== 'replay' || effect.event.item.kind !== 'issue') continue;
    const replayed = decide(record, effect.event, { ...circumstances, seed: `${circumstances.seed}/${index}` });
    record = replayed.record;
    effects.push(...replayed.effects);
  }
  return { record, effects };
}

/** Enters what a decision has used and achieved in the ledger, under whoever started the session. */
function recordSpending(
  { config }: ServiceContext,
  transaction: Transaction,
  before: WorkItemRecord | undefined,
  { record, effects }: Decided,
): void {
  const { item, session } = record ?? before ?? {};
  if (!item) return;
  const milestones = record && milestonesBetween(before, record);
  const entries = [
    ...effects.filter((effect) => effect.type === 'usage'),
    ...(milestones ? [{ day: dayOf(record.updatedAt), ref: formatRef(item), usage: NO_USAGE, milestones }] : []),
  ];
  for (const entry of entries)
    recordUsage(
      transaction,
      { ...entry, itemId: workItemId(item), starter: session?.startedBy },
      config().retention.usageDays,
    );
}

function applyEffect(
  { store, lanes, audit }: ServiceContext,
  transaction: Transaction,
  itemId: string,
  effect: Effect,
  outbox: readonly Entry<Message>[],
): void {
  switch (effect.type) {
    case 'message':
      lanes.outbox(effect.runner).append(transaction, itemId, effect.message);
      break;
    case 'revision': {
      const index = outbox.findIndex(({ payload }) => payload.id === effect.message.id);
      lanes.outbox(effect.runner).revise(transaction, itemId, outbox, index, effect.message);
      lanes.outbox(effect.runner).nudge(transaction, itemId);
      break;
    }
    case 'version':
      addVersion(transaction, itemId, effect.nodeId, effect.version);
      break;
    case 'missed':
      if (effect.missed) store.missed.put(transaction, itemId, effect.missed);
      else store.missed.remove(transaction, itemId);
      break;
    case 'account':
      store.accounts.putIfAbsent(transaction, effect.name, effect.id);
      break;
    case 'reconcile':
      lanes.outbox(effect.runner).nudge(transaction, itemId);
      break;
    case 'briefing':
      store.briefings.put(transaction, itemId, effect.briefing);
      break;
    case 'lookup':
      lanes.lookups.append(transaction, lookupKey(itemId, effect.lookup), effect.lookup);
      break;
    case 'label':
      lanes.labels.append(transaction, itemId, effect.change);
      break;
    case 'commit-status':
      lanes.commitStatuses.append(transaction, itemId, effect.change);
      break;
    case 'task':
      lanes.inspections(effect.runner).append(transaction, processTaskKey(effect.runner, effect.task), effect.task);
      break;
    case 'notice':
      lanes.notices.append(transaction, itemId, effect.notice);
      break;
    case 'push':
      lanes.pushes(effect.runner).append(transaction, itemId, effect.proposal);
      break;
    case 'proposal':
      lanes.proposals.append(transaction, itemId, effect.proposal);
      break;
    case 'status':
      lanes.statuses.append(transaction, itemId, effect.update);
      break;
    case 'reaction':
      lanes.reactions.append(transaction, effect.reaction.place.provider, effect.reaction);
      break;
    case 'alert':
      lanes.alerts.append(transaction, SHARED_KEY, effect.alert);
      break;
    case 'link':
      if (effect.linked) store.links.put(transaction, effect.pullId, itemId);
      else store.links.remove(transaction, effect.pullId);
      break;
    case 'forward':
      lanes.inbox.append(transaction, workItemId(effect.event.delivers ?? effect.event.item), effect.event);
      break;
    case 'replay': {
      const { event } = effect;
      acceptOnce(transaction, event);
      const fields = { ...traceFields(event), work_item: formatRef(event.item), action: event.origin.action };
      audit.within(transaction, auditEvent('poll.received', fields));
      if (event.item.kind === 'pull') lanes.pulls.append(transaction, itemId, event);
      break;
    }
    case 'reply':
      putAnswer(transaction, effect.requestId, effect.result);
      break;
    case 'usage':
      // `recordSpending` has it.
      break;
    case 'audit':
      audit.within(transaction, effect.event);
      break;
    default:
      effect satisfies never;
  }
}
