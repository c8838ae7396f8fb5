import type { WorkItemRecord } from '../../libs/domain/record.ts';
import { dayOf } from '../../libs/domain/usage.ts';
import { repositoryOf, workItemId } from '../../libs/domain/work-item.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { keys } from '../../libs/store/keys.ts';
import { listRunners } from '../../libs/store/runners.ts';
import type { Store } from '../../libs/store/store.ts';
import { readDayTotal } from '../../libs/store/usage-ledger.ts';
import type { Circumstances } from './decide/decision.ts';
import { chooseRunner, type Placements, runnerOfOpenSession } from './placement.ts';

interface Situation extends Omit<Circumstances, 'now' | 'acceptedAt' | 'seed'> {
  stored: WorkItemRecord | undefined;
  backlog: number;
  /** Read only when a session could start. */
  placements: Placements | undefined;
}

/** All that the decisions on a work item's inbox need from Redis. */
export async function readSituation(
  { store, lanes, settledConfig }: ServiceContext,
  itemId: string,
): Promise<Situation> {
  const config = await settledConfig();
  const [stored, backlog, forgottenThrough, usedToday] = await Promise.all([
    readRecord(store, itemId),
    lanes.outbox(config.runner.name).length(itemId),
    readForgottenThrough(store, itemId),
    Object.values(config.budgets.perDay).some(Boolean) ? readDayTotal(store, dayOf(Date.now())) : undefined,
  ]);
  const known = { config, stored, backlog, forgottenThrough, usedToday };
  const current = runnerOfOpenSession(stored);
  if (current) return { ...known, runner: current, placements: undefined };
  const [round, runners] = await Promise.all([store.redis.hget(keys.admission, 'placement'), listRunners(store)]);
  const runner = chooseRunner(runners, stored?.session?.runner, config.runner.name);
  return { ...known, runner, placements: { round, runners } };
}

/** Without the pull requests that have been linked elsewhere since: those links are not this work item's to remove. */
async function readRecord({ records, redis }: Store, itemId: string): Promise<WorkItemRecord | undefined> {
  const record = await records.get(itemId);
  if (!record?.pulls?.length) return record;
  const owners = await redis.hmget(keys.links, ...record.pulls.map(({ place }) => workItemId(place)));
  return { ...record, pulls: record.pulls.filter((_pull, index) => owners[index] === itemId) };
}

/** A repository that was first heard of after the expired keys has had none of its own expire. */
async function readForgottenThrough({ redis }: Store, itemId: string): Promise<number> {
  const [through, heardSince] = await Promise.all([
    redis.get(keys.forgottenThrough),
    redis.hget(keys.heardSince, repositoryOf(itemId)),
  ]);
  return Number(heardSince) > Number(through) ? 0 : Number(through);
}
