import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../../libs/config/schema.ts';
import { settingsFor } from '../../../libs/config/settings.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { PLATFORMS, platformOf, platformsInUse } from '../../../libs/platform/registry.ts';
import type { Platform } from '../../../libs/platform/types.ts';
import type { RunningService } from '../../../libs/runtime/service.ts';
import { readPollStatus, readSchedule, withLease } from '../../../libs/store/polls.ts';
import { ActiveSessions } from './active-sessions.ts';
import { type Poller, readDue, Shift, tickMs } from './shift.ts';
import { listTargets, type Sources } from './targets.ts';

/** A cycle that is cut short is simply done again. */
const STOP_GRACE_MS = 3000;

/** Each platform has its own schedule and lease, so that one which is down or rate-limited holds up no other. */
export function startPoller(context: Connected): Required<RunningService> {
  const { store, log, config } = context;
  const stopping = new AbortController();
  const { signal } = stopping;
  const startedAt = Date.now();
  const polling = new Map<Platform, Promise<unknown>>();
  const listedSince = new Map(polledNames(config()).map((name) => [name, performance.timeOrigin]));
  const poller: Poller = { context, active: new ActiveSessions(context), startedAt, listedSince, signal };

  async function pollIfDue(platform: Platform): Promise<void> {
    const { cycle, looks } = await readDue(poller, platform);
    if (!cycle && looks.length === 0) return;
    // A shift asks again what is due, since another replica may just have done it.
    await withLease(store, platform.name, async (lease) =>
      new Shift(poller, platform, lease, await readSchedule(store, platform.name)).run(),
    );
  }

  async function run(): Promise<void> {
    while (!signal.aborted) {
      poller.listedSince = new Map(
        polledNames(config()).map((name) => [name, poller.listedSince.get(name) ?? Date.now()]),
      );
      for (const platform of platformsInUse(config()).filter((each) => !polling.has(each))) {
        const poll = pollIfDue(platform).catch((error: unknown) =>
          log.debug({ err: error }, 'a poll failed and will be repeated'),
        );
        polling.set(
          platform,
          poll.finally(() => polling.delete(platform)),
        );
      }
      await sleep(tickMs(config()), undefined, { signal }).catch(() => {});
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
