import { setTimeout as sleep } from 'node:timers/promises';
import { MAY_MOUNT } from '../small-disk.ts';
import { type Fault, OUTAGE_MS } from './fault.ts';

/** Its agents' hooks write there too, and an agent that is killed has to be started there. */
const fillRunnersDisk: Fault = {
  parts: ['agents', 'tmux-runner', 'admin'],
  async inflict({ stack, disks, traffic, random, issues, hooked, wait }) {
    const victim = random.pick(hooked);
    const first = await traffic.comment(victim, 'webhook');
    await wait('the agent to be running', () => traffic.missing([first]).length === 0);
    const { pid } = stack.agents.starts(victim.ref).at(-1) ?? {};
    const comment = () => Promise.all(issues.map((issue) => traffic.comment(issue, 'webhook')));
    await Promise.all([comment(), disks.state.fill()]);
    if (pid) process.kill(pid, 'SIGKILL');
    await comment();
    await sleep(2 * OUTAGE_MS);
    return disks.state.free;
  },
};

export const STORAGE_FAULTS: Record<string, Fault> = {
  'kill Redis': {
    parts: ['Redis'],
    async inflict({ stack }) {
      await stack.redis?.kill();
      await sleep(OUTAGE_MS);
      return () => stack.redis?.restart();
    },
  },

  'fill Redis': {
    parts: ['Redis'],
    async inflict({ redis }) {
      await redis.config('SET', 'maxmemory', '1');
      await sleep(2 * OUTAGE_MS);
      return () => redis.config('SET', 'maxmemory', '0');
    },
  },

  /** A Redis that syncs each write ends when one fails. */
  'fill the disk under Redis': {
    parts: ['Redis'],
    async inflict({ stack, disks, redis, traffic, anyIssue, wait }) {
      await disks.redis.fill();
      await traffic.comment(anyIssue(), 'webhook');
      await wait('Redis to end', () => redis.status !== 'ready');
      await sleep(OUTAGE_MS);
      return () => disks.redis.free().then(stack.redis?.restart);
    },
  },

  'fill the disk under the event log': {
    parts: ['audit', 'Redis'],
    async inflict({ stack, disks, traffic, anyIssue, wait }) {
      await disks.log.fill();
      await Promise.all(Array.from({ length: 5 }, () => traffic.comment(anyIssue(), 'webhook')));
      await wait('audit to report the disk', async () => !(await stack.services.health('audit')).ok);
      return disks.log.free;
    },
  },

  ...(MAY_MOUNT && { "fill the disk under the runner's state": fillRunnersDisk }),
};
