import type { Config } from '../../../libs/config/schema.ts';
import type { Platform } from '../../../libs/platform/types.ts';
import type { PollStatus, Schedule } from '../../../libs/store/polls.ts';
import type { Cycle } from './run-cycle.ts';
import type { Target } from './targets.ts';

export interface Situation {
  config: Config;
  platform: Platform;
  status: PollStatus;
  schedule: Schedule;
  /** The repositories that have an active session, on any platform. */
  active: ReadonlyMap<string, Target>;
  /** When this process began to poll. */
  startedAt: number;
  now: number;
}

export interface Due {
  /** `pauseMs` is the pause between cycles of its kind. */
  cycle?: { scope: Cycle['scope']; pauseMs: number };
  /** Active repositories, the one that has waited longest first. */
  looks: [name: string, target: Target][];
}

export function whatIsDue(situation: Situation): Due {
  const { config, status, schedule, now } = situation;
  if (!config.routing.enabled || now < status.limitedUntil) return { looks: [] };
  const cycle = dueCycle(situation);
  const { leastPauseMs, looks } = schedule;
  if (!leastPauseMs) return { cycle, looks: dueLooks(situation) };
  // The platform has named a pause, so a cycle and the looks take turns.
  const lookedAt = Math.max(0, ...Object.values(looks).map(({ at }) => at));
  if (now - status.sourcesPolledAt < leastPauseMs) return { looks: [] };
  return cycle
    ? { cycle: now - lookedAt < leastPauseMs ? undefined : cycle, looks: [] }
    : { looks: dueLooks(situation) };
}

/** A process polls as soon as it starts, since webhooks sent while it was away are lost. */
function dueCycle({ config, platform, status, startedAt, now }: Situation): Due['cycle'] {
  const { polling } = config;
  const isDue = (last: number, seconds: number): boolean => last < startedAt || now - last >= seconds * 1000;
  const hasWebhooks = platform.webhook(config).enabled;
  const pauseMs =
    (polling.enabled ? polling.intervalSeconds : polling.backstopSeconds || polling.intervalSeconds) * 1000;
  if (hasWebhooks && isDue(status.sessionsPolledAt, polling.backstopSeconds || Infinity))
    return { scope: 'all', pauseMs };
  if (!polling.enabled || !isDue(status.sourcesPolledAt, polling.intervalSeconds)) return undefined;
  return { scope: hasWebhooks ? 'sources' : 'all', pauseMs };
}

/** Each failure doubles a repository's pause, up to that of the cycle. */
function dueLooks({ config: { polling }, platform, schedule, active, now }: Situation): Due['looks'] {
  const dueAt = (name: string): number => {
    const { at = 0, failures = 0 } = schedule.looks[name] ?? {};
    const seconds = Math.min(polling.activeSeconds * 2 ** failures, polling.intervalSeconds);
    return at + Math.max(seconds * 1000, schedule.leastPauseMs);
  };
  return [...active]
    .filter(([name, { provider }]) => provider === platform.name && dueAt(name) <= now)
    .sort(([a], [b]) => dueAt(a) - dueAt(b));
}
