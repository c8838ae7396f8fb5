import type { WorkItemRecord } from '../../libs/domain/record.ts';
import { dayOf, NO_USAGE } from '../../libs/domain/usage.ts';
import { workItemId } from '../../libs/domain/work-item.ts';
import { formatRef, refKey } from '../../libs/platform/refs.ts';
import type { Store } from '../../libs/store/store.ts';
import { recordUsage } from '../../libs/store/usage-ledger.ts';

const DAY_MS = 86_400_000;
const TASKS = [
  'Round totals once',
  'Export orders as CSV',
  'Retry failed payments',
  'Speed up search',
  'Fix the login redirect',
];

/** The same for each index: one in three is closed, the rest hibernate, and the first two of those are paused. */
function seeded(index: number, repositories: number, now: number) {
  const repo = index % repositories;
  const code = {
    provider: 'github',
    host: 'github.com',
    repoId: `${900_000 + repo}`,
    owner: 'stored',
    repo: `app-${repo}`,
  };
  const url = `https://github.com/stored/${code.repo}/issues/${index + 1}`;
  const item = {
    ...code,
    code,
    url,
    number: index + 1,
    kind: 'issue',
    title: `${TASKS[index % 5]} (${index})`,
  } as const;
  const usage = {
    ...NO_USAGE,
    turns: 1 + (index % 4),
    inputTokens: 50_000 + ((index * 79_190) % 1_000_003),
    costUsd: (1 + ((index * 37) % 401)) / 100,
  };
  const [createdAt, harness] = [now - DAY_MS - index * 1000, index % 4 === 0 ? 'codex' : 'claude'];
  const status = index % 3 === 0 ? 'closed' : index < 3 ? 'paused' : 'active';
  const day = dayOf(now - ((index * 7) % 29) * DAY_MS);
  const record: WorkItemRecord = {
    ...{ item, itemAt: createdAt, generation: 1, lastOrdinal: 1, refusedBeforeStart: [], givenUp: [], updatedAt: now },
    spending: { total: usage, latest: { day, usage } },
    session: {
      ...{ status, harness, runner: 'default', createdAt, requestedAt: createdAt, told: [], briefed: true },
      startedBy: ['maintainer', 'reviewer', 'operator'][(index % 7) % 3],
      lastEventAt: createdAt + ((index * 7919) % 10_007) * 1000 + index,
      closing: status === 'closed' ? { reason: 'issue-closed', at: now } : undefined,
    },
  };
  const lasting = { generation: 1, runner: 'default', harness, home: {}, conversation: {} };
  const state =
    status === 'closed'
      ? ({ ...lasting, phase: 'closed', closedFor: now } as const)
      : ({ ...lasting, phase: 'hibernated', delivery: { seq: 1 } } as const);
  const milestones = {
    started: 1,
    ...(index % 3 < 2 && { opened: 1, firstPulls: 1, firstPullMs: 600_000 + (index % 9) * 60_000 }),
    merged: Number(status === 'closed'),
  };
  const [itemId, ref] = [workItemId(item), formatRef(item)];
  return {
    itemId,
    ref,
    record,
    state,
    entry: { day, itemId, ref, usage, milestones, starter: record.session.startedBy },
  };
}

/** Stores work items as if they had run, for sizes at which starting real agents would take an hour. */
export async function seedWorkItems(
  store: Store,
  from: number,
  to: number,
  { repositories = 10, now = Date.now() } = {},
) {
  const items = Array.from({ length: to - from }, (_, at) => seeded(from + at, repositories, now));
  for (let at = 0; at < items.length; at += 200) {
    await store.write((transaction) => {
      for (const { itemId, record, state, entry } of items.slice(at, at + 200)) {
        store.records.put(transaction, itemId, record);
        store.sessions.put(transaction, itemId, state);
        store.refs.put(transaction, refKey(record.item), itemId);
        recordUsage(transaction, entry, 90);
      }
    });
  }
  return items;
}
