import { setTimeout as sleep } from 'node:timers/promises';
import { Queue } from 'bullmq';
import { SERVICES } from '../support/service-processes.ts';
import { ERRAND_FAULTS } from './errands.ts';
import type { Fault, Scene } from './scene.ts';

const OUTAGE_MS = 1000;

const killService =
  (name: string): Fault =>
  async (scene) => {
    await scene.stack.services.kill(name);
    return () => scene.startService(name);
  };

const failGitHub =
  (failure: { status: number; afterEffect?: boolean; headers?: Record<string, string>; message?: string }): Fault =>
  async ({ stack, traffic, random, issues, wait }) => {
    const from = stack.github.requests.length;
    const end = stack.github.fail({ path: /./, times: Infinity, ...failure });
    await traffic.refusal(random.pick(issues), 'webhook');
    await wait('GitHub to fail', () => stack.github.requests.slice(from).some(({ status }) => status >= 400));
    await sleep(OUTAGE_MS);
    return end;
  };

/** A replica takes over while the first sleeps, and then the first wakes up and carries on from where it was. */
async function replaceFrozen(scene: Scene, name: string, thaw = () => {}) {
  const { stack, traffic, wait } = scene;
  const before = traffic.written.filter(({ acceptedAt }) => acceptedAt);
  await scene.startService(`${name}#2`);
  await wait(`a second ${name} to take over`, () => traffic.missing(before).length === 0);
  return async () => {
    thaw();
    stack.services.signal(name, 'SIGCONT');
    await sleep(OUTAGE_MS);
    await stack.services.kill(`${name}#2`, 'SIGTERM');
  };
}

export const FAULTS: Record<string, Fault> = {
  ...Object.fromEntries(SERVICES.map((name) => [`kill ${name}`, killService(name)])),
  ...ERRAND_FAULTS,

  async 'kill notifier as it posts'(scene) {
    const { stack, traffic, random, issues, wait } = scene;
    const issue = random.pick(issues);
    const release = stack.github.hang({ method: 'POST', path: /\/comments$/, afterEffect: true });
    const from = stack.github.requests.length;
    await traffic.refusal(issue, 'webhook');
    await wait('a notice to be on its way', () =>
      stack.github.requests.slice(from).some(({ method, path }) => method === 'POST' && path.endsWith('/comments')),
    );
    await stack.services.kill('notifier');
    release();
    return () => scene.startService('notifier');
  },

  async 'kill Redis'({ stack }) {
    await stack.redis?.kill();
    await sleep(OUTAGE_MS);
    return () => stack.redis?.restart();
  },

  async 'freeze the runner as it pastes'(scene) {
    scene.trap.arm();
    await scene.traffic.comment(scene.random.pick(scene.hookless), 'webhook');
    await scene.wait('the runner to freeze', scene.trap.isSprung);
    return replaceFrozen(scene, 'tmux-runner', scene.trap.release);
  },

  async 'freeze the dispatcher'(scene) {
    scene.stack.services.signal('dispatcher', 'SIGSTOP');
    await scene.traffic.comment(scene.random.pick(scene.issues), 'webhook');
    return replaceFrozen(scene, 'dispatcher');
  },

  /** For a hookless agent the paste is the receipt, so those are left to read what they have been sent first. */
  async 'kill the tmux server'(scene) {
    const { stack, traffic, hookless, wait } = scene;
    scene.spared = hookless;
    const isHookless = ({ ref }: { ref: string }) => hookless.some((issue) => issue.ref === ref);
    await wait('hookless agents to catch up', () => !traffic.missing().some(isHookless));
    process.kill(Number(await stack.tmux.run('display-message', '-p', '#{pid}')), 'SIGKILL');
    await sleep(OUTAGE_MS);
    return () => {
      scene.spared = [];
    };
  },

  async 'kill an agent'({ stack, traffic, random, hooked, wait }) {
    const issue = random.pick(hooked);
    const first = await traffic.comment(issue, 'webhook');
    await wait('the agent to be running', () => traffic.missing([first]).length === 0);
    const { pid } = stack.agents.starts(issue.ref).at(-1) ?? {};
    if (!pid) throw new Error(`${issue.ref} has no agent`);
    await traffic.comment(issue, 'webhook');
    await sleep(random.next() * 40);
    process.kill(pid, 'SIGKILL');
    return () => traffic.comment(issue, 'webhook');
  },

  'GitHub answers 503': failGitHub({ status: 503 }),
  'GitHub acts, then answers 502': failGitHub({ status: 502, afterEffect: true }),
  'GitHub limits the rate': failGitHub({
    status: 403,
    headers: { 'retry-after': '2' },
    message: 'You have exceeded a secondary rate limit.',
  }),

  /** While it takes comments, sends webhooks, answers polls and is being posted to. */
  async 'kill Gitea'({ gitea, traffic, random, issues }) {
    await traffic.refusal(random.pick(issues), 'webhook');
    await sleep(random.next() * 400);
    await gitea?.kill();
    await sleep(OUTAGE_MS);
    await gitea?.restart();
    return () => {};
  },

  async 'fill the disk'({ stack, disk, traffic, random, issues, wait }) {
    await disk.fill();
    await Promise.all(Array.from({ length: 5 }, () => traffic.comment(random.pick(issues), 'webhook')));
    await wait('audit to report the disk', async () => !(await stack.services.health('audit')).ok);
    return disk.free;
  },

  async 'fill Redis'({ redis }) {
    await redis.config('SET', 'maxmemory', '1');
    await sleep(2 * OUTAGE_MS);
    return () => redis.config('SET', 'maxmemory', '0');
  },
};

/**
 * Leaves what a crash between a write and its wake leaves: events in the inboxes, and no job to drain them.
 * It comes last, since any later comment would wake its session anyway.
 */
export const loseWakes: Fault = async (scene) => {
  const { stack, traffic, issues, redis } = scene;
  await stack.services.kill('dispatcher');
  await Promise.all(issues.map((issue) => traffic.comment(issue, 'webhook')));
  await sleep(OUTAGE_MS);
  let removed = 0;
  for (const key of await redis.keys('*inbox*:meta')) {
    const [name, ...prefix] = key.split(':').slice(0, -1).reverse();
    const queue = new Queue(name, { connection: redis, prefix: prefix.reverse().join(':') });
    for (const job of await queue.getWaiting()) await job.remove().then(() => removed++);
    await queue.close();
  }
  if (removed === 0) throw new Error('found no drain job to lose');
  return () => scene.startService('dispatcher');
};
