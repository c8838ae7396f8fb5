import { randomUUID } from 'node:crypto';
import { settingsFor } from '../../libs/config/settings.ts';
import type { InboxEvent } from '../../libs/domain/inbox/inbox-event.ts';
import type { Message } from '../../libs/domain/message.ts';
import { hasOpenSession, type OpenRecord, type WorkItemRecord } from '../../libs/domain/record.ts';
import { dayOf } from '../../libs/domain/usage.ts';
import { itemJudging } from '../../libs/domain/vetting.ts';
import { type Place, type Ref, repositoryOf, workItemId } from '../../libs/domain/work-item.ts';
import { refKey } from '../../libs/platform/refs.ts';
import type { Entry } from '../../libs/queue/lane.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { withEntryName } from '../../libs/store/entry-names.ts';
import { recordOf } from '../../libs/store/links.ts';
import { type KnownRunner, listRunners } from '../../libs/store/runners.ts';
import { readForgottenThrough, readSeen, repeatKeys } from '../../libs/store/seen.ts';
import { readHistory } from '../../libs/store/sessions.ts';
import type { Store } from '../../libs/store/store.ts';
import type { Transaction } from '../../libs/store/transaction.ts';
import { readDayTotal } from '../../libs/store/usage-ledger.ts';
import { readVersions } from '../../libs/store/versions.ts';
import type { Circumstances, Neighbour } from './decide/decision.ts';
import { toldOf } from './decide/told.ts';

interface Situation extends Omit<Circumstances, 'now' | 'acceptedAt' | 'seed'> {
  stored: WorkItemRecord | undefined;
  backlog: number;
  seen: Set<string>;
  /** The entries behind `told.waiting`. */
  outbox?: Entry<Message>[];
  /** Changes with every placement. */
  round?: string;
}

/** All that the decisions on a work item's inbox need from Redis. The transaction fails if a link changes meanwhile. */
export async function readSituation(
  context: ServiceContext,
  transaction: Transaction,
  itemId: string,
  events: readonly InboxEvent[],
): Promise<Situation> {
  const { store, lanes, settledConfig } = context;
  const config = await settledConfig();
  const [record, backlog, forgottenThrough, usedToday, openSessions, seen, accounts, clocks] = await Promise.all([
    store.records.get(itemId),
    lanes.outbox(config.runner.name).length(itemId),
    readForgottenThrough(store, itemId),
    Object.values(config.budgets.perDay).some(Boolean) ? readDayTotal(store, dayOf(Date.now())) : undefined,
    readOpenSessions(store, events.flatMap(refsIn)),
    readSeen(
      store,
      events.flatMap((event) => (event.type === 'history' ? event.events.flatMap(repeatKeys) : [])),
    ),
    store.accounts.all(),
    store.clocks.all(),
  ]);
  const pulls = [...(record?.pulls ?? []).map(({ place }) => place), ...events.flatMap(pullsIn)];
  const pullIds = [...new Set(pulls.map(workItemId))];
  const links = await store.links.getMany(pullIds);
  for (const pullId of pullIds) store.links.expect(transaction, pullId, links.get(pullId));
  const owners = new Map<string, Neighbour>();
  for (const [pullId, ownerId] of links) {
    const owner = ownerId === itemId ? undefined : await store.records.get(ownerId);
    if (owner) owners.set(pullId, { item: owner.item, hasOpenSession: hasOpenSession(owner) });
  }
  // A pull request that has been linked elsewhere since is no longer this work item's to unlink.
  const stored = record?.pulls
    ? { ...record, pulls: record.pulls.filter(({ place }) => links.get(workItemId(place)) === itemId) }
    : record;

  const [item] = [
    record?.item,
    ...events.map((event) => (event.type === 'operator' ? event.found?.item : undefined)),
  ].filter(Boolean);
  const [judged] = events.flatMap((event) => itemJudging(record, event) ?? []);
  const named = judged && (await withEntryName(store, config, judged));
  const isLimitedHere = named && Object.values(settingsFor(config, named).budgets.perRepositoryPerDay).some(Boolean);
  const known = {
    entryName: named?.entryName,
    missed: record?.session?.hasMissed ? (await store.missed.getMany([itemId])).get(itemId) : undefined,
    usedTodayHere: isLimitedHere ? await readDayTotal(store, dayOf(Date.now()), repositoryOf(itemId)) : undefined,
    ...{ config, stored, backlog, forgottenThrough, usedToday, owners, openSessions, seen, accounts },
    clockLead: Number(clocks.get(item?.provider ?? '') ?? 0),
    ...(hasOpenSession(record) && events.some(needsTold) && (await readTold(context, transaction, itemId, record))),
  };
  const current = runnerOf(stored);
  if (current && !events.some((event) => event.type === 'operator' && event.action.verb === 'move'))
    return { ...known, runner: current };
  // In this order, so that a placement in between is noticed.
  const [round, runners] = await Promise.all([store.admission.get('placement'), listRunners(store)]);
  return {
    ...known,
    round,
    runners,
    runner: current ?? chooseRunner(runners, stored?.session?.runner, config.runner.name),
  };
}

/** Such an event is decided alone, since it must find all earlier messages in the outbox. */
export function needsTold({ type }: InboxEvent): boolean {
  return type === 'comment-edit' || type === 'ticket-edit' || type === 'upgrade';
}

/** The transaction fails if the runner sends anything meanwhile. */
async function readTold(
  { store, lanes }: ServiceContext,
  transaction: Transaction,
  itemId: string,
  record: OpenRecord,
): Promise<Pick<Situation, 'told' | 'outbox'>> {
  const existing = await store.sessions.getVersioned(itemId);
  store.sessions.expect(transaction, itemId, existing?.version);
  const [outbox, history, versions, briefing] = await Promise.all([
    lanes.outbox(record.session.runner).listUnbroken(itemId),
    readHistory(store, itemId),
    readVersions(store, itemId),
    store.briefings.get(itemId),
  ]);
  const waiting = outbox.map(({ payload }) => payload);
  return { outbox, told: toldOf(record, existing?.value, { briefing, versions, history, waiting }) };
}

function pullsIn(event: InboxEvent): Place[] {
  if (event.type === 'chore')
    return event.chore.kind === 'proposed' && 'pull' in event.chore.result ? [event.chore.result.pull] : [];
  if (event.type !== 'operator') return 'item' in event && event.item.kind === 'pull' ? [event.item] : [];
  if (event.action.verb === 'import') return event.action.pulls;
  return event.action.verb === 'link-pr' ? [event.action.pull] : [];
}

function refsIn(event: InboxEvent): Ref[] {
  if (event.type === 'operator') return event.action.verb === 'link-pr' ? [event.action.pull] : [];
  return 'claims' in event ? (event.claims?.named ?? []) : [];
}

async function readOpenSessions(store: Store, refs: readonly Ref[]): Promise<Circumstances['openSessions']> {
  const records = await Promise.all(refs.map(async (ref) => [refKey(ref), await recordOf(store, ref)] as const));
  return new Map(records.flatMap(([key, record]) => (hasOpenSession(record) ? [[key, record.item]] : [])));
}

/**
 * Where a new session goes: to the runner of the item's last one, which has its checkout, or else to the least
 * loaded. With no runner fit for it, it waits for the likeliest.
 */
export function chooseRunner(runners: readonly KnownRunner[], previous: string | undefined, fallback: string): string {
  const unfitness = ({ isDraining, isPresent, problem }: KnownRunner): number =>
    (isDraining ? 4 : 0) + (isPresent ? 0 : 2) + (problem ? 1 : 0);
  const isOther = ({ name }: KnownRunner): number => (name === previous ? 0 : 1);
  const [best] = runners.toSorted((a, b) => unfitness(a) - unfitness(b) || isOther(a) - isOther(b) || a.load - b.load);
  return best?.name ?? previous ?? fallback;
}

function runnerOf(record: WorkItemRecord | undefined): string | undefined {
  return hasOpenSession(record) ? record.session.runner : undefined;
}

/** Keeps each runner's count of open sessions. Simultaneous starts take turns, or all would pick the same runner. */
export function countPlacement(
  store: Store,
  transaction: Transaction,
  { stored, runners = [], round }: Situation,
  record: WorkItemRecord | undefined,
): void {
  const [from, to] = [runnerOf(stored), runnerOf(record)];
  if (from === to) return;
  if (from) store.runnerLoad.increase(transaction, from, -1);
  if (to) store.runnerLoad.increase(transaction, to, 1);
  if (!to || runners.length < 2) return;
  store.admission.expect(transaction, 'placement', round);
  store.admission.put(transaction, 'placement', randomUUID());
}
