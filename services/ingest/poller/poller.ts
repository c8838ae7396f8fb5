import { setTimeout as sleep } from 'node:timers/promises';
import type { Octokit } from '@octokit/rest';
import type { Config } from '../../../libs/config/schema.ts';
import type { RunningService, ServiceContext } from '../../../libs/runtime/service.ts';
import { withLease } from './lease.ts';
import { type PollStatus, readPollStatus } from './poll-status.ts';
import { type Cycle, runCycle } from './run-cycle.ts';

const LONGEST_TICK_MS = 1000;
/** A cycle that is cut short is simply done again. */
const STOP_GRACE_MS = 3000;

export function startPoller(context: ServiceContext, github: Octokit): Required<RunningService> {
  const { store, log } = context;
  const stopping = new AbortController();
  const { signal } = stopping;
  const startedAt = Date.now();
  const due = async (): Promise<Cycle | undefined> =>
    dueCycle(context.config(), await readPollStatus(store), startedAt);

  let listedSince = new Map(polledNames(context.config()).map((name) => [name, performance.timeOrigin]));

  async function tick(): Promise<void> {
    listedSince = new Map(polledNames(context.config()).map((name) => [name, listedSince.get(name) ?? Date.now()]));
    if (!(await due())) return;
    await withLease(store, async (lease) => {
      // Another replica may just have done it.
      const cycle = await due();
      if (cycle) await runCycle(context, github, lease, { ...cycle, listedSince, signal });
    });
  }

  async function run(): Promise<void> {
    while (!signal.aborted) {
      await tick().catch((error: unknown) => log.debug({ err: error }, 'a poll failed and will be repeated'));
      const pause = Math.min(LONGEST_TICK_MS, (context.config().polling.intervalSeconds * 1000) / 4);
      await sleep(pause, undefined, { signal }).catch(() => {});
    }
  }

  const running = run();
  return {
    async problem(): Promise<string | undefined> {
      const { enabled, sources } = context.config().polling;
      if (!enabled) return undefined;
      const names = sources.flatMap(({ repos }) => repos.map((name) => name.toLowerCase()));
      if (names.length === 0) return 'polling is enabled, but polling.sources names no repository';
      const status = await readPollStatus(store).catch(() => undefined);
      // Trouble from before a restart may have been put right.
      if (!status || status.sourcesPolledAt < startedAt) return undefined;
      return names.flatMap((name) => status.troubles[name]?.text ?? []).join('; ') || undefined;
    },
    async stop(): Promise<void> {
      stopping.abort();
      await Promise.race([running, sleep(STOP_GRACE_MS, undefined, { ref: false })]);
    },
  };
}

function polledNames({ polling, routing }: Config): string[] {
  const sources = polling.enabled && routing.enabled ? polling.sources : [];
  return sources.flatMap(({ repos }) => repos.map((name) => name.toLowerCase()));
}

/** A process polls as soon as it starts, since webhooks sent while it was away are lost. */
function dueCycle({ polling, webhooks, routing }: Config, status: PollStatus, startedAt: number): Cycle | undefined {
  const now = Date.now();
  if (!routing.enabled || now < status.limitedUntil) return undefined;
  const isDue = (last: number, seconds: number): boolean => last < startedAt || now - last >= seconds * 1000;
  const sources = polling.enabled ? polling.sources : [];
  const hasWebhooks = webhooks.ghWebhook.enabled;
  if (hasWebhooks && polling.backstopSeconds > 0 && isDue(status.sessionsPolledAt, polling.backstopSeconds))
    return { sources, scope: 'all' };
  if (!polling.enabled || !isDue(status.sourcesPolledAt, polling.intervalSeconds)) return undefined;
  return { sources, scope: hasWebhooks ? 'sources' : 'all' };
}
