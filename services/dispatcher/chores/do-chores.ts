import type { DrainResult } from '../../../libs/queue/drain-lane.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { expire } from './expire.ts';
import { watchRunners } from './watch-runners.ts';

/** Chores are drained like an inbox, under a key that no work item can have, so one replica does them at a time. */
export const CHORES_KEY = 'chores';

const SHORTEST_PAUSE_MS = 500;
const LONGEST_WATCH_PAUSE_MS = 30_000;
const LONGEST_EXPIRY_PAUSE_MS = 3_600_000;

let lastExpiryAt = 0;

export async function doChores(context: ServiceContext): Promise<DrainResult> {
  const { retention, routing } = context.config();
  const quarterOf = (seconds: number, most: number): number =>
    Math.min(Math.max(seconds * 250, SHORTEST_PAUSE_MS), most);
  const expiryPause = quarterOf(Math.min(retention.closedSeconds, retention.dedupeSeconds), LONGEST_EXPIRY_PAUSE_MS);
  if (Date.now() - lastExpiryAt >= expiryPause) {
    await expire(context);
    lastExpiryAt = Date.now();
  }
  await watchRunners(context);
  return { againAt: Date.now() + Math.min(expiryPause, quarterOf(routing.waitNoticeSeconds, LONGEST_WATCH_PAUSE_MS)) };
}
