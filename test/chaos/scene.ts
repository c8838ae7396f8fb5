import { copyFileSync, mkdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Redis } from 'ioredis';
import { hookedRouting } from '../support/agent/hooked-harness.ts';
import type { IssueHandle } from '../support/github/issue-handle.ts';
import { buildRelease } from '../support/release.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { SERVICES } from '../support/service-processes.ts';
import { createStack, LABEL, type Stack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { COMMENT_PATTERN } from './check.ts';
import type { Errand } from './check-errands.ts';
import { giteaSite } from './gitea.ts';
import { followMarks } from './marks.ts';
import { holdingOrigin } from './origin.ts';
import { pasteTrap } from './paste-trap.ts';
import { type Patch, privateBuild } from './private-build.ts';
import { seededRandom } from './random.ts';
import { MAY_MOUNT, sizeLimit, smallDisk } from './small-disk.ts';
import { createTraffic, publishOnGitHub } from './traffic.ts';

export type Scene = Awaited<ReturnType<typeof setScene>>;

export interface SceneOptions {
  seed: number;
  repositories: number;
  /** In each repository. */
  sessions: number;
  reacts: boolean;
  patch?: Patch;
  onGitea?: boolean;
  beginsOnLastRelease?: boolean;
  signal: AbortSignal;
}

export const TMUX_TIMEOUT_SECONDS = 4;

/** The services, each in its own process, with running sessions. Whatever it makes, it adds to `cleanUps`. */
export async function setScene(options: SceneOptions, cleanUps: (() => unknown)[]) {
  const { seed, sessions, signal } = options;
  const names = Array.from({ length: options.repositories }, (_, index) => `acme/till-${index + 1}`);
  const cycleSeconds = names.length;
  const site = options.onGitea ? await giteaSite(cleanUps) : undefined;
  const stack = await createStack({
    env: site?.env,
    mode: 'services',
    config: ({ logDir }) => ({
      polling: {
        enabled: true,
        intervalSeconds: cycleSeconds,
        backstopSeconds: cycleSeconds,
        sources: [{ repos: names }],
      },
      integrations: { github: { limits: { createdPerMinute: 0, createdPerHour: 0 } } },
      eventLog: { maxBytes: 8 * 2 ** 20, keepFiles: 1000 },
      routing: {
        harnesses: hookedRouting(logDir).harnesses,
        // An errand's own session may begin before the last one's has ended.
        maxLiveSessions: names.length * sessions + 2,
        reactions: { enabled: options.reacts },
        tmux: { commandTimeoutSeconds: TMUX_TIMEOUT_SECONDS },
        ...{ sandbox: undefined, progress: undefined },
      },
    }),
  });
  cleanUps.push(stack.close);
  stack.configure(site?.config ?? { routing: { spawnWorkdir: undefined } });
  const redis = new Redis(stack.redis?.url ?? '', { maxRetriesPerRequest: null, retryStrategy: () => 100 });
  cleanUps.push(() => redis.disconnect());
  redis.on('error', () => {});
  const disks = await fillableDisks(stack, redis, cleanUps);
  // Before the disks go.
  cleanUps.push(() => stack.services.killAll().then(stack.tmux.stop));
  cleanUps.push(() => process.env.KEEP_TEST_FOLDERS && keepSnapshot(redis, stack.dir));
  const trap = pasteTrap(stack.dir);
  cleanUps.push(trap.release);
  const heard = followMarks(stack.logDir, promptsIn, cleanUps);
  const logged = followMarks(dirname(stack.eventLog), deliveriesIn, cleanUps);

  const dist = await privateBuild(join(stack.dir, 'build'), options.patch);
  /** Later starts run today's build, with the keys that only it knows. */
  function install(): void {
    stack.services.runFrom(dist);
    const sandbox = { enabled: CAN_CONFINE, writePaths: [stack.logDir] };
    stack.configure({ routing: { sandbox }, polling: { activeSeconds: 1 } });
  }
  if (options.beginsOnLastRelease) stack.services.runFrom(dirname(await buildRelease()));
  else install();

  async function wait(what: string, condition: () => unknown, timeout?: number): Promise<void> {
    await until(what, () => signal.aborted || condition(), timeout);
    signal.throwIfAborted();
  }
  const startService = (name: string) => stack.services.start(name, name === 'tmux-runner' ? { PATH: trap.path } : {});
  function startIssues(repo: Stack['repo'], count: number): Promise<IssueHandle[]> {
    signal.throwIfAborted();
    return Promise.all(Array.from({ length: count }, () => site?.startIssue(stack) ?? stack.startIssue({}, repo)));
  }

  const projects = await Promise.all(
    names.map(async (name) => {
      const origin = await holdingOrigin(stack.dir);
      cleanUps.push(origin.release);
      const repo = stack.github.createRepo(name, { cloneUrl: origin.path });
      return { origin, repo, hookless: [] as IssueHandle[], hooked: [] as IssueHandle[], issues: [] as IssueHandle[] };
    }),
  );
  await Promise.all(SERVICES.map(startService));
  for (const project of projects) project.hookless = await startIssues(project.repo, Math.floor(sessions / 2));
  stack.configure({ routing: { defaultHarness: 'claude' } });
  await stack.services.kill('dispatcher', 'SIGTERM');
  await startService('dispatcher');
  for (const project of projects) {
    project.hooked = await startIssues(project.repo, Math.ceil(sessions / 2));
    project.issues = [...project.hookless, ...project.hooked];
  }

  const scene = {
    ...{ stack, disks, redis, trap, dist, install, wait, startService, cleanUps, projects },
    /** The comments and errands that agents have recorded. */
    heard,
    /** The comments and work items that the event log has a delivery for. */
    logged,
    /** The project that people are busy in. */
    ...projects[0],
    errands: [] as Errand[],
    /** Issues that were opened for one fault. */
    visited: [] as IssueHandle[],
    /** No new comments are written on these for now. */
    spared: [] as IssueHandle[],
    random: seededRandom(seed, 'faults'),
    traffic: createTraffic(heard, seededRandom(seed, 'traffic'), site?.publish ?? publishOnGitHub(stack)),
    gitea: site?.gitea,

    anyIssue: (random = scene.random): IssueHandle =>
      random.pick(scene.issues.filter((issue) => !scene.spared.includes(issue))),
    /** Opens an issue, and closes the one before it. */
    async visit(): Promise<IssueHandle> {
      await scene.visited.at(-1)?.close();
      scene.visited.push(scene.repo.openIssue({ labels: [LABEL] }));
      return scene.visited.at(-1);
    },
  };
  return scene;
}

function promptsIn(lines: string): string[] {
  return [...(lines.match(COMMENT_PATTERN) ?? []), ...(lines.match(/\(errand \d+\)/g) ?? [])];
}

function deliveriesIn(lines: string): string[] {
  const successes = lines.split('\n').filter((line) => line.includes('"dispatch.succeeded"'));
  return successes.flatMap((line) => line.match(/(?<="(comment_id|work_item)":")[^"]+/g) ?? []);
}

async function fillableDisks({ stateRoot, eventLog, services, ...stack }: Stack, redis: Redis, cleanUps) {
  if (!MAY_MOUNT) {
    mkdirSync(dirname(eventLog), { recursive: true, mode: 0o700 });
    const redisPid = async () => Number(/process_id:(\d+)/.exec(await redis.info('server'))?.[1]);
    // A little room is left, so that a line is torn.
    const logSize = () => statSync(eventLog).size + 100;
    return { log: sizeLimit(async () => services.pid('audit'), logSize), redis: sizeLimit(redisPid, () => 1) };
  }
  const state = await smallDisk(stateRoot, cleanUps);
  const log = await smallDisk(dirname(eventLog), cleanUps);
  const underRedis = await smallDisk(await folderOf(redis), cleanUps);
  await stack.redis?.restart();
  return { state, log, redis: underRedis };
}

const folderOf = async (redis: Redis) => ((await redis.config('GET', 'dir')) as string[])[1];

async function keepSnapshot(redis: Redis, folder: string): Promise<void> {
  if (redis.status !== 'ready') return;
  await redis.save();
  copyFileSync(join(await folderOf(redis), 'dump.rdb'), join(folder, 'dump.rdb'));
}
