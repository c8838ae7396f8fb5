import { z } from 'zod';
import type { Config } from '../../libs/config/schema.ts';
import { settingsFor } from '../../libs/config/settings.ts';
import { isAuthorized } from '../../libs/domain/hearing.ts';
import type { InboxEvent } from '../../libs/domain/inbox/inbox-event.ts';
import type { WorkItemRecord } from '../../libs/domain/record.ts';
import { groupsIn, type Rosters } from '../../libs/domain/roster.ts';
import {
  freshOnes,
  freshSince,
  groupsLacking,
  itemJudging,
  mayAddressUs,
  peopleAtStake,
} from '../../libs/domain/vetting.ts';
import { placeOf, repositoryKey, type WorkItem } from '../../libs/domain/work-item.ts';
import { auditEvent, traceFields } from '../../libs/event-log/audit-event.ts';
import { formatRef } from '../../libs/platform/refs.ts';
import { ask } from '../../libs/queue/ask.ts';
import type { Work } from '../../libs/queue/consume.ts';
import type { Entry } from '../../libs/queue/lane.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { withEntryName } from '../../libs/store/entry-names.ts';
import { readRosters } from '../../libs/store/rosters.ts';

/** How long a work item's inbox waits for rosters. After that, whoever needs none goes first: a stop must not wait. */
const PATIENCE_MS = 3000;

/** Gives the rosters with which an entry is decided, or moves it to the lane where it waits for them. */
export type Vet = (entry: Entry<InboxEvent>, record: WorkItemRecord | undefined) => Promise<Rosters | 'held'>;

/** For one batch of an inbox. Where the settings name no group, it asks nothing of anyone. */
export function vetting(context: ServiceContext, config: Config, { key: itemId, transaction }: Work<InboxEvent>): Vet {
  const { store, lanes, audit } = context;
  let named: WorkItem | undefined;
  let rosters: Rosters | undefined;
  /** The ids of the people whose events wait. Their later ones keep their places. */
  let waiting: Set<string> | undefined;
  /** An inbox waits for no platform that has just let it down. */
  let isLetDown = false;

  async function refresh(item: WorkItem, all: string[], groups: string[], since: number): Promise<Rosters> {
    const answer = await ask(store, {
      lane: lanes.lookups,
      key: `rosters:${repositoryKey(item)}`,
      payload: (requestId) => ({ kind: 'rosters' as const, place: placeOf(item), groups, since, requestId }),
      answer: z.enum(['read', 'failed']),
      waitMs: PATIENCE_MS,
    });
    isLetDown = answer !== 'read';
    return readRosters(store, item, all);
  }

  return async ({ payload: event, at, stored }, record) => {
    const item = itemJudging(record, event);
    if (!item || event.type === 'outcome') return rosters ?? new Map();
    if (named?.owner !== item.owner || named.repo !== item.repo) named = await withEntryName(store, config, item);
    const settings = settingsFor(config, named);
    const [groups, since] = [groupsIn(settings), freshSince(at, settings)];
    if (groups.length === 0) return new Map();

    const held = waiting ? [] : await lanes.unvetted.listUnbroken(itemId);
    waiting ??= new Set(held.flatMap(({ payload }) => peopleAtStake(payload, settings).map(({ id }) => id)));
    isLetDown ||= held.length > 0;
    rosters ??= await readRosters(store, item, groups);
    const lacking = (known: Rosters): string[] =>
      groupsLacking(event, at, { settings, isWalking: record?.process !== undefined, rosters: known });
    const fresh = freshOnes(rosters, since);
    const stale = groups.filter((group) => !fresh.has(group));
    const isWanted = tellsOfPeople(event) || mayAddressUs(event, settings) || lacking(rosters).length > 0;
    if (isWanted && stale.length > 0 && !isLetDown) rosters = await refresh(item, groups, stale, since);

    const people = peopleAtStake(event, settings);
    const isBehind = people.some((each) => waiting?.has(each.id) && !isAuthorized(each, settings.authorizedUsers));
    if (!isBehind && lacking(rosters).length === 0)
      return event.type === 'thread' ? freshOnes(rosters, since) : rosters;
    for (const { id } of people) waiting.add(id);
    lanes.unvetted.appendStored(transaction, itemId, stored);
    const trace = 'origin' in event ? traceFields(event) : {};
    audit.within(
      transaction,
      auditEvent('routing.unvetted', { ...trace, work_item: formatRef(item), actor: people[0]?.login }),
    );
    return 'held';
  };
}

/** It is nobody's request, and waits for nothing, but names people whose standing should be current. */
function tellsOfPeople(event: InboxEvent): boolean {
  return event.type === 'thread' || event.type === 'process' || (event.type === 'checks' && Boolean(event.claims));
}
