import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { hookedRouting } from '../support/agent/hooked-harness.ts';
import type { IssueHandle } from '../support/github/issue-handle.ts';
import { SERVICES } from '../support/service-processes.ts';
import { createStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import type { Errand } from './check-errands.ts';
import { giteaSite } from './gitea.ts';
import { logDisk } from './log-disk.ts';
import { holdingOrigin } from './origin.ts';
import { pasteTrap } from './paste-trap.ts';
import { type Patch, privateBuild } from './private-build.ts';
import { seededRandom } from './random.ts';
import { createTraffic, publishOnGitHub } from './traffic.ts';

export type Scene = Awaited<ReturnType<typeof setScene>>;

/** Does harm, and returns how to end it. Work must then resume. */
export type Fault = (scene: Scene) => Promise<() => unknown>;

export interface SceneOptions {
  seed: number;
  sessions: number;
  patch?: Patch;
  onGitea?: boolean;
  signal: AbortSignal;
}

/** The services, each in its own process, with running sessions. Whatever it makes, it adds to `cleanUps`. */
export async function setScene({ seed, sessions, patch, onGitea, signal }: SceneOptions, cleanUps: (() => unknown)[]) {
  const site = onGitea ? await giteaSite(cleanUps) : undefined;
  const stack = await createStack({
    env: site?.env,
    mode: 'services',
    config: ({ logDir }) => ({
      polling: { enabled: true, intervalSeconds: 1, backstopSeconds: 1, sources: [{ repos: ['acme/till'] }] },
      integrations: { github: { limits: { createdPerMinute: 0, createdPerHour: 0 } } },
      routing: {
        harnesses: hookedRouting(logDir).harnesses,
        // An errand's own session may begin before the last one's has ended.
        maxLiveSessions: sessions + 2,
        progress: { enabled: true },
      },
    }),
  });
  cleanUps.push(stack.close);
  stack.configure(site?.config ?? { routing: { spawnWorkdir: undefined } });
  const origin = await holdingOrigin(stack.dir);
  cleanUps.push(origin.release);
  const repo = stack.github.createRepo('acme/till', { cloneUrl: origin.path });
  const disk = await logDisk(stack);
  cleanUps.push(disk.remove);
  const redis = new Redis(stack.redis?.url ?? '', { maxRetriesPerRequest: null }).on('error', () => {});
  cleanUps.push(() => redis.disconnect());
  if (process.env.KEEP_TEST_FOLDERS) cleanUps.push(() => keepSnapshot(redis, stack.dir));
  const trap = pasteTrap(stack.dir);
  cleanUps.push(trap.release);
  stack.services.runFrom(await privateBuild(join(stack.dir, 'build'), patch));

  async function wait(what: string, condition: () => unknown, timeout?: number): Promise<void> {
    await until(what, () => signal.aborted || condition(), timeout);
    signal.throwIfAborted();
  }
  const startService = (name: string) => stack.services.start(name, name === 'tmux-runner' ? { PATH: trap.path } : {});
  async function startIssues(count: number): Promise<IssueHandle[]> {
    const started: IssueHandle[] = [];
    while (started.length < count) {
      signal.throwIfAborted();
      const group = Array.from(
        { length: Math.min(5, count - started.length) },
        () => site?.startIssue(stack) ?? stack.startIssue({}, repo),
      );
      started.push(...(await Promise.all(group)));
    }
    return started;
  }

  await Promise.all(SERVICES.map(startService));
  const hookless = await startIssues(Math.floor(sessions / 2));
  stack.configure({ routing: { defaultHarness: 'claude' } });
  await stack.services.kill('dispatcher', 'SIGTERM');
  await startService('dispatcher');
  const hooked = await startIssues(sessions - hookless.length);

  return {
    ...{ stack, disk, redis, trap, origin, repo, wait, startService, hookless, hooked },
    errands: [] as Errand[],
    /** Issues that were opened for one errand. */
    visited: [] as IssueHandle[],
    issues: [...hookless, ...hooked],
    /** No new comments are written on these for now. */
    spared: [] as IssueHandle[],
    random: seededRandom(seed, 'faults'),
    traffic: createTraffic(stack, seededRandom(seed, 'traffic'), site?.publish ?? publishOnGitHub(stack)),
    gitea: site?.gitea,
  };
}

async function keepSnapshot(redis: Redis, folder: string): Promise<void> {
  if (redis.status !== 'ready') return;
  await redis.save();
  const [, dir] = (await redis.config('GET', 'dir')) as string[];
  copyFileSync(join(dir, 'dump.rdb'), join(folder, 'dump.rdb'));
}
