import { setTimeout as sleep } from 'node:timers/promises';
import { Queue } from 'bullmq';
import { SERVICES } from '../../support/service-processes.ts';
import { type Scene, TMUX_TIMEOUT_SECONDS } from '../scene.ts';
import { type Fault, OUTAGE_MS } from './fault.ts';

const killService = (name: string): Fault => ({
  parts: [name],
  async inflict(scene) {
    await scene.stack.services.kill(name);
    return () => scene.startService(name);
  },
});

/** A replica takes over while the first sleeps, and then the first wakes up and carries on from where it was. */
async function replaceFrozen(scene: Scene, name: string, thaw = async () => {}) {
  const { stack, traffic, wait } = scene;
  const before = traffic.missing().filter(({ acceptedAt }) => acceptedAt);
  await scene.startService(`${name}#2`);
  await wait(`a second ${name} to take over`, () => traffic.missing(before).length === 0);
  return async () => {
    await thaw();
    stack.services.signal(name, 'SIGCONT');
    await sleep(OUTAGE_MS);
    await stack.services.kill(`${name}#2`, 'SIGTERM');
  };
}

/** The last fault may have left none. */
async function tmuxServer({ stack, traffic, anyIssue, wait }: Scene): Promise<number> {
  const comment = await traffic.comment(anyIssue(), 'webhook');
  await wait('an agent to be running', () => traffic.missing([comment]).length === 0);
  return Number(await stack.tmux.run('display-message', '-p', '#{pid}'));
}

export const PROCESS_FAULTS: Record<string, Fault> = {
  ...Object.fromEntries(SERVICES.map((name) => [`kill ${name}`, killService(name)])),

  'freeze the runner as it pastes': {
    parts: ['tmux-runner', 'agents'],
    isSlow: true,
    async inflict(scene) {
      const { trap, traffic, random, wait } = scene;
      const issue = random.pick(scene.hookless);
      const first = await traffic.comment(issue, 'webhook');
      await wait('the agent to be running', () => traffic.missing([first]).length === 0);
      trap.arm();
      await traffic.comment(issue, 'webhook');
      await wait('the runner to freeze', trap.isSprung);
      return replaceFrozen(scene, 'tmux-runner', trap.release);
    },
  },

  'freeze the dispatcher': {
    parts: ['dispatcher'],
    isSlow: true,
    async inflict(scene) {
      scene.stack.services.signal('dispatcher', 'SIGSTOP');
      await scene.traffic.comment(scene.anyIssue(), 'webhook');
      return replaceFrozen(scene, 'dispatcher');
    },
  },

  /** For a hookless agent the paste is the receipt, so those are left to read what they have been sent first. */
  'kill the tmux server': {
    parts: ['agents'],
    endsTmux: true,
    async inflict(scene) {
      const { traffic, projects, wait } = scene;
      const hookless = projects.flatMap((project) => project.hookless);
      scene.spared = hookless;
      const pid = await tmuxServer(scene);
      const isHookless = ({ ref }: { ref: string }) => hookless.some((issue) => issue.ref === ref);
      await wait('hookless agents to catch up', () => !traffic.missing().some(isHookless));
      process.kill(pid, 'SIGKILL');
      await sleep(OUTAGE_MS);
      return () => {
        scene.spared = [];
      };
    },
  },

  /** For longer than the runner waits, so it cannot know what became of its commands. */
  'stall the tmux server': {
    parts: ['agents', 'tmux-runner'],
    isSlow: true,
    async inflict(scene) {
      const pid = await tmuxServer(scene);
      const comments = Promise.all(scene.issues.map((issue) => scene.traffic.comment(issue, 'webhook')));
      await sleep(scene.random.next() * 60);
      process.kill(pid, 'SIGSTOP');
      await Promise.all([comments, sleep(TMUX_TIMEOUT_SECONDS * 1000 + OUTAGE_MS)]);
      return () => process.kill(pid, 'SIGCONT');
    },
  },

  'kill an agent': {
    parts: ['agents'],
    async inflict({ stack, traffic, random, hooked, wait }) {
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
  },
};

/**
 * Leaves what a crash between a write and its wake leaves: events in the inboxes, and no job to drain them.
 * It comes last, since any later comment would wake its session anyway.
 */
export const loseWakes: Fault['inflict'] = async (scene) => {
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
