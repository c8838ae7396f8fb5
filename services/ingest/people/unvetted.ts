import { settingsFor } from '../../../libs/config/settings.ts';
import { mayAskForStart } from '../../../libs/domain/hearing.ts';
import type { InboxEvent } from '../../../libs/domain/inbox/inbox-event.ts';
import type { Notice } from '../../../libs/domain/notice.ts';
import { hasOpenSession } from '../../../libs/domain/record.ts';
import { groupsIn } from '../../../libs/domain/roster.ts';
import { freshSince, groupsLacking, itemJudging, peopleAtStake } from '../../../libs/domain/vetting.ts';
import { placeOf, type WorkItem } from '../../../libs/domain/work-item.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { platformOf } from '../../../libs/platform/registry.ts';
import { backoffMs, type Consumer, type Verdict, type Work } from '../../../libs/queue/consume.ts';
import type { Entry } from '../../../libs/queue/lane.ts';
import { withEntryName } from '../../../libs/store/entry-names.ts';
import { readRosters } from '../../../libs/store/rosters.ts';
import { ifUnreadable } from '../../../libs/store/table.ts';
import { refreshRosters } from './rosters.ts';

const FIRST_DELAY_SECONDS = 0.25;
const LONGEST_DELAY_MS = 30_000;
const LOOK_AHEAD = 100;
const BUSY_INBOX_PAUSE_MS = 50;

/** Keeps events until it is known whether their authors are obeyed, and then gives them back to the dispatcher. */
export function unvettedConsumer(context: Connected): Consumer<InboxEvent> {
  return { lane: context.lanes.unvetted, batch: LOOK_AHEAD, retries: true, handle: (work) => retry(context, work) };
}

async function retry(context: Connected, work: Work<InboxEvent>): Promise<Verdict> {
  const { store, lanes, audit } = context;
  const { key: itemId, head, entries, attempt, earlier, transaction } = work;
  const record = await store.records.get(itemId).catch(ifUnreadable(undefined));
  const item = itemJudging(record, head.payload);
  if (!item) return release(context, work);
  const config = await context.settledConfig();
  const settings = settingsFor(config, await withEntryName(store, config, item));
  const [groups, isWalking] = [groupsIn(settings), record?.process !== undefined];
  let rosters = await readRosters(store, item, groups);
  const lacking = ({ payload, at }: Entry<InboxEvent>): string[] =>
    groupsLacking(payload, at, { settings, isWalking, rosters });

  // Now and not when the events came, so that a roster which leaves someone in doubt is read again in time.
  const failure = await refreshRosters(context, item, groups, freshSince(Date.now(), settings));
  rosters = await readRosters(store, item, groups);
  const stuck = entries.filter((entry) => lacking(entry).length > 0);
  const [first] = stuck;
  const idsIn = ({ payload }: Entry<InboxEvent>): string[] => peopleAtStake(payload, settings).map(({ id }) => id);
  const inDoubt = new Set(stuck.flatMap(idsIn));
  // The dispatcher sends back those that must still wait.
  const isFree = (entry: Entry<InboxEvent>): boolean =>
    !stuck.includes(entry) && !idsIn(entry).some((id) => inDoubt.has(id));
  if (!first || entries.some(isFree)) return release(context, work);

  const doubt = lacking(first).flatMap((group) => rosters.get(group)?.unsure?.why ?? []);
  const error = failure?.error ?? doubt[0] ?? 'it is being read';
  if (error !== earlier?.error)
    audit.within(transaction, auditEvent('routing.membership_error', { work_item: formatRef(item), error }));
  const tellAt = first.at + settings.waitNoticeSeconds * 1000;
  const matters = stuck.some(
    ({ payload }) =>
      'item' in payload &&
      payload.type !== 'checks' &&
      (hasOpenSession(record) || payload.type === 'history' || mayAskForStart(payload, settings)),
  );
  const isDue = matters && !earlier?.told && Date.now() >= tellAt;
  if (isDue) lanes.notices.append(transaction, itemId, waitNotice(item));
  const pause = Math.min(backoffMs(FIRST_DELAY_SECONDS, attempt), LONGEST_DELAY_MS);
  const at = failure?.kind === 'rate-limited' ? failure.until : Date.now() + pause;
  return { outcome: 'retry', error, at: tellAt > Date.now() ? Math.min(at, tellAt) : at, told: isDue || earlier?.told };
}

/** All together, and only into an empty inbox, where nothing that their authors wrote later can be ahead of them. */
async function release({ lanes }: Connected, { key, transaction }: Work<InboxEvent>): Promise<Verdict> {
  if ((await lanes.inbox.length(key)) > 0) return { outcome: 'wait', until: Date.now() + BUSY_INBOX_PAUSE_MS };
  lanes.inbox.expectAtMost(transaction, key, 0);
  // More may have come while the rosters were read.
  const entries = await lanes.unvetted.listUnbroken(key);
  if (entries.length === (await lanes.unvetted.length(key)))
    lanes.unvetted.expectAtMost(transaction, key, entries.length);
  for (const { stored } of entries) lanes.inbox.appendStored(transaction, key, stored);
  return { outcome: 'done', taken: entries.length };
}

/** It links no comment, since that may be a stranger's. */
function waitNotice(item: WorkItem): Notice {
  const body = `Some of what was written here is waiting, because ${platformOf(item).title} does not say who is in the teams or roles that the-loop obeys. Nothing is lost: it is acted on once that is known. On the host, \`the-loop status\` shows the cause.`;
  return { ref: formatRef(item), place: placeOf(item), content: { kind: 'report', topic: 'unvetted', body } };
}
