import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../../libs/config/schema.ts';
import { settingsFor } from '../../../libs/config/settings.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { PLATFORMS, platformOf, platformsInUse } from '../../../libs/platform/registry.ts';
import type { Platform } from '../../../libs/platform/types.ts';
import type { RunningService } from '../../../libs/runtime/service.ts';
import { type PollStatus, readPollStatus, withLease } from '../../../libs/store/polls.ts';
import { type Cycle, runCycle } from './run-cycle.ts';
import { listTargets, type Sources } from './targets.ts';

const LONGEST_TICK_MS = 1000;
/** A cycle that is cut short is simply done again. */
const STOP_GRACE_MS = 3000;

/** Each platform has its own schedule and lease, so that one which is down or rate-limited holds up no other. */
export function startPoller(context: Connected): Required<RunningService> {
  const { store, log, config } = context;
  const stopping = new AbortController();
  const { signal } = stopping;
  const startedAt = Date.now();
  const polling = new Map<Platform, Promise<unknown>>();
  let listedSince = new Map(polledNames(config()).map((name) => [name, performance.timeOrigin]));

  async function pollIfDue(platform: Platform): Promise<void> {
    const due = async (): Promise<Cycle | undefined> =>
      dueCycle(config(), platform, await readPollStatus(store, platform.name), startedAt);
    if (!(await due())) return;
    await withLease(store, platform.name, async (lease) => {
      // Another replica may just have done it.
      const cycle = await due();
      if (cycle) await runCycle(context, lease, { ...cycle, listedSince, signal });
    });
  }

  async function run(): Promise<void> {
    while (!signal.aborted) {
      listedSince = new Map(polledNames(config()).map((name) => [name, listedSince.get(name) ?? Date.now()]));
      for (const platform of platformsInUse(config()).filter((each) => !polling.has(each))) {
        const poll = pollIfDue(platform).catch((error: unknown) =>
          log.debug({ err: error }, 'a poll failed and will be repeated'),
        );
        polling.set(
          platform,
          poll.finally(() => polling.delete(platform)),
        );
      }
      await sleep(Math.min(LONGEST_TICK_MS, (config().polling.intervalSeconds * 1000) / 4), undefined, {
        signal,
      }).catch(() => {});
    }
    await Promise.all(polling.values());
  }
  const running = run();

  return {
    async problem(): Promise<string | undefined> {
      const { enabled, sources } = config().polling;
      if (!enabled) return undefined;
      const names = [...listTargets(sources).keys()];
      if (names.length === 0) return 'polling is enabled, but polling.sources names no repository';
      const statuses = await Promise.all(PLATFORMS.map(({ name }) => readPollStatus(store, name))).catch(() => []);
      // Trouble from before a restart may have been put right.
      const current = statuses.filter(({ sourcesPolledAt }) => sourcesPolledAt >= startedAt);
      return (
        current.flatMap(({ troubles }) => names.flatMap((name) => troubles[name]?.text ?? [])).join('; ') || undefined
      );
    },
    async stop(): Promise<void> {
      stopping.abort();
      await Promise.race([running, sleep(STOP_GRACE_MS, undefined, { ref: false })]);
    },
  };
}

function polledNames(config: Config): string[] {
  const { polling } = config;
  const isPolled = ({ provider }: Sources[number]): boolean =>
    polling.enabled || platformOf({ provider }).webhook(config).enabled;
  const targets = [...listTargets(polling.sources.filter(isPolled))];
  return targets.flatMap(([name, target]) => (settingsFor(config, target).enabled ? name : []));
}

/** A process polls as soon as it starts, since webhooks sent while it was away are lost. */
function dueCycle(config: Config, platform: Platform, status: PollStatus, startedAt: number): Cycle | undefined {
  const { polling, routing } = config;
  const now = Date.now();
  if (!routing.enabled || now < status.limitedUntil) return undefined;
  const isDue = (last: number, seconds: number): boolean => last < startedAt || now - last >= seconds * 1000;
  const { sources } = polling;
  const hasWebhooks = platform.webhook(config).enabled;
  if (hasWebhooks && isDue(status.sessionsPolledAt, polling.backstopSeconds || Infinity))
    return { platform, sources, scope: 'all' };
  if (!polling.enabled || !isDue(status.sourcesPolledAt, polling.intervalSeconds)) return undefined;
  return { platform, sources, scope: hasWebhooks ? 'sources' : 'all' };
}
