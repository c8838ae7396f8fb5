import { setTimeout as sleep } from 'node:timers/promises';
import type { Stack } from '../../support/stack.ts';
import type { Scene } from '../scene.ts';
import { type Fault, OUTAGE_MS } from './fault.ts';

/** The product gives a request up after ten seconds. */
const HANG_MS = 10_500;

async function untilNoticeIsSent({ stack: { github }, traffic, anyIssue, wait }: Scene): Promise<void> {
  const from = github.requests.length;
  await traffic.refusal(anyIssue(), 'webhook');
  await wait('a notice to be on its way', () =>
    github.requests.slice(from).some(({ method, path }) => method === 'POST' && path.endsWith('/comments')),
  );
}

const failGitHub = (failure: Omit<Parameters<Stack['github']['fail']>[0], 'path'>, parts: string[] = []): Fault => ({
  parts: ['code host', ...parts],
  async inflict({ stack, traffic, anyIssue, wait }) {
    const from = stack.github.requests.length;
    const end = stack.github.fail({ path: /./, times: Infinity, ...failure });
    await traffic.refusal(anyIssue(), 'webhook');
    await wait('GitHub to be asked', () => stack.github.requests.slice(from).some(({ status }) => status));
    await sleep(OUTAGE_MS);
    return end;
  },
});

export const CODE_HOST_FAULTS: Record<string, Fault> = {
  'GitHub answers 503': failGitHub({ status: 503 }),
  'GitHub acts, then answers 502': failGitHub({ status: 502, afterEffect: true }),
  // A lost webhook would keep the notice back until GitHub is well.
  'GitHub sends half a reply': failGitHub({ status: 200, afterEffect: true, isCutShort: true }, ['ingest']),
  'GitHub limits the rate': failGitHub({
    status: 403,
    headers: { 'retry-after': '2' },
    message: 'You have exceeded a secondary rate limit.',
  }),

  /** Reads hang, and so do writes, before or after they take effect. */
  'GitHub hangs': {
    parts: ['code host'],
    isSlow: true,
    async inflict({ stack, traffic, random, anyIssue }) {
      const release = stack.github.hang({ path: /./, afterEffect: random.next() < 0.5 });
      await Promise.all([traffic.refusal(anyIssue(), 'webhook'), sleep(HANG_MS)]);
      return release;
    },
  },

  'kill notifier as it posts': {
    parts: ['notifier', 'code host'],
    isSlow: true,
    async inflict(scene) {
      const release = scene.stack.github.hang({ method: 'POST', path: /\/comments$/, afterEffect: true });
      await untilNoticeIsSent(scene);
      await scene.stack.services.kill('notifier');
      release();
      return () => scene.startService('notifier');
    },
  },

  /** While it takes comments, sends webhooks, answers polls and is being posted to. */
  'kill Gitea': {
    parts: ['code host'],
    async inflict({ gitea, traffic, random, anyIssue }) {
      await traffic.refusal(anyIssue(), 'webhook');
      await sleep(random.next() * 400);
      await gitea?.kill();
      await sleep(OUTAGE_MS);
      await gitea?.restart();
      return () => {};
    },
  },
};
