import type { WorkItemRecord } from '../../libs/domain/record.ts';
import { dayOf } from '../../libs/domain/usage.ts';
import type { ServiceContext } from '../../libs/service/service.ts';
import { keys } from '../../libs/store/keys.ts';
import { listRunners } from '../../libs/store/runners.ts';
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
  { store, lanes, config: currentConfig }: ServiceContext,
  itemId: string,
): Promise<Situation> {
  const config = currentConfig();
  const [stored, backlog, forgottenThrough, usedToday] = await Promise.all([
    store.records.get(itemId),
    lanes.outbox(config.runner.name).length(itemId),
    store.redis.get(keys.forgottenThrough).then(Number),
    Object.values(config.budgets.perDay).some(Boolean) ? readDayTotal(store.redis, dayOf(Date.now())) : undefined,
  ]);
  const known = { config, stored, backlog, forgottenThrough, usedToday };
  const current = runnerOfOpenSession(stored);
  if (current) return { ...known, runner: current, placements: undefined };
  const [round, runners] = await Promise.all([store.redis.hget(keys.admission, 'placement'), listRunners(store)]);
  const runner = chooseRunner(runners, stored?.session?.runner, config.runner.name);
  return { ...known, runner, placements: { round, runners } };
}
