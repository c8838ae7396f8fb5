import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from 'playwright-core';
import { redisUrlOf } from '../../libs/runtime/stored-secrets.ts';
import { connectWorker } from '../../libs/store/connect.ts';
import { createStore } from '../../libs/store/store.ts';
import { launchChromium, openTab, signIn } from '../heavy/browser.ts';
import { createOrigin } from '../support/git.ts';
import { seedWorkItems } from '../support/seed.ts';
import { ADMIN_TOKEN, LABEL, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { median, ms, percentile, printFigure, times } from './figures.ts';
import { createLargeOrigin } from './large-origin.ts';
import { arrivalOf, sendInOrder, signedComment } from './load.ts';
import { plainDeliveries } from './plain-delivery.ts';

const [SESSIONS, ROUNDS, COMMENTS, PACE_MS] = [20, 4, 100, 40];

const LOG_LINE = '2025-01-01T00:00:00.0000000Z ok 1234 - rounds the total of a cart once, and not its lines\n';
const LOG_MEGABYTE = Buffer.from(LOG_LINE.repeat(Math.ceil(1e6 / LOG_LINE.length)));

type Issue = Awaited<ReturnType<Stack['startIssue']>>;

interface Scene {
  stack: Stack;
  page: Page;
  repo: Stack['repo'];
  largeOrigin: string;
  /** These two have sessions, and are not measured. */
  flooder: Issue;
  fixer: Issue;
}

/** Resolves once it is under way, with what ends it. */
type Noise = (scene: Scene, round: number) => Promise<() => Promise<unknown>>;

/** Does the work again and again, so that no comment comes after it. */
function repeatedly(work: (count: number) => Promise<unknown>) {
  let isOver = false;
  const working = (async () => {
    for (let count = 0; !isOver; count++) await work(count);
  })();
  return () => {
    isOver = true;
    return working;
  };
}

const NOISES: Record<string, Noise> = {
  async console({ page }) {
    await page.goto('/');
    await page.locator('#sessions h3').first().waitFor();
    return () => page.goto('about:blank');
  },

  /** It takes git's connection for one repository, and the API's requests for another, and answers neither. */
  async hang({ stack: { github, logged } }, round) {
    const held: Socket[] = [];
    const host = createServer((socket) => held.push(socket.on('error', () => {})));
    await once(host.listen(0, '127.0.0.1'), 'listening');
    const cloneUrl = `http://127.0.0.1:${(host.address() as AddressInfo).port}/silent.git`;
    const release = github.hang({ path: /\/mute-/ });
    const issues = ['silent', 'mute'].map((name) =>
      github.createRepo(`acme/${name}-${round}`, { cloneUrl }).openIssue({ labels: [LABEL] }),
    );
    for (const issue of issues) await issue.comment('the-loop start');
    await until('git to connect', () => held.length > 0);
    return async () => {
      host.close();
      for (const socket of held) socket.destroy();
      release();
      for (const { ref } of issues) await logged('session.spawn_failed', { work_item: ref, will_retry: false });
    };
  },

  async flood({ stack, flooder }, round) {
    const flag = join(stack.logDir, 'flooding');
    writeFileSync(flag, '');
    const script = `yes 'a line of a very talkative build' >/dev/tty & while [ -e ${flag} ]; do sleep 0.1; done; kill $!`;
    await flooder.comment(`\`AGENT-RUN{${JSON.stringify(['sh', '-c', script])}}\``);
    const { tmuxTarget } = await stack.session(flooder.ref);
    await until('the flood', async () => /^a line of a very/m.test(await stack.tmux.screen(tmuxTarget)));
    return async () => {
      rmSync(flag);
      await until('the flood to end', () => stack.agents.runs(flooder.ref)[round]);
    };
  },

  clone: async ({ stack, largeOrigin: cloneUrl }, round) =>
    repeatedly((count) => stack.startIssue({}, stack.github.createRepo(`acme/large-${round}-${count}`, { cloneUrl }))),

  async log({ stack, repo, fixer }, round) {
    const pull = repo.openPull({ body: `Fixes #${fixer.number}` });
    return repeatedly(async (count) => {
      const error = `tax is wrong (${round}, ${count})`;
      await pull.push({ webhook: false });
      await pull.check('unit', 'failure', {
        *log() {
          for (let megabytes = 0; megabytes < 50; megabytes++) yield LOG_MEGABYTE;
          yield `##[error]${error}\n`;
        },
      });
      await stack.received(fixer.ref, error);
    });
  },
};

/** The sessions take turns at a steady pace, which no slow delivery holds up. Milliseconds for each comment. */
async function deliveries(stack: Stack, issues: Issue[], label: string) {
  const comments = await Promise.all(
    Array.from({ length: COMMENTS }, async (_, index) => {
      const [issue, text] = [issues[index % issues.length], `Meanwhile (${label}, ${index}).`];
      return { issue, text, request: await signedComment(issue, text) };
    }),
  );
  const sent = await Promise.all(
    comments.map(({ request }, index) => sleep(index * PACE_MS).then(() => sendInOrder(stack, [request]))),
  );
  for (const { issue, text } of comments.slice(-issues.length)) await arrivalOf(stack, issue, text, 50);
  return comments.map(
    ({ issue, text }, index) =>
      stack.agents.submits(issue.ref).find((submit) => submit.text.includes(text)).t - sent[index][0].sentAt,
  );
}

const p99 = (took: number[]) => percentile(took, 0.99);

function slowdown(quiet: number[], noisy: number[]) {
  const medians = `p50 ${ms(median(noisy))} against ${ms(median(quiet))}`;
  return `${ms(p99(noisy))} against ${ms(p99(quiet))}, ${times(p99(noisy) / p99(quiet))}; ${medians}`;
}

/** Delivery to 20 sessions with nothing else going on, and with every noise at once. */
export async function compareNeighbours() {
  // First, so that a machine without it is left with no installation.
  const browser = await launchChromium();
  const stack = await startStack({
    config: {
      polling: { backstopSeconds: 0 },
      routing: { spawnWorkdir: undefined, progress: { enabled: true }, ci: { maxRounds: 1000 } },
    },
  }).catch((error) => browser.close().then(() => Promise.reject(error)));
  try {
    const redis = connectWorker(redisUrlOf({ redis: { url: stack.redis?.url }, state: { root: stack.stateRoot } }));
    await seedWorkItems(createStore(redis), 0, 2000, { repositories: 100 }).finally(() => redis.disconnect());
    const repo = stack.github.createRepo('acme/site', { cloneUrl: await createOrigin(stack.dir) });
    const [flooder, fixer, ...issues] = await Promise.all(
      Array.from({ length: SESSIONS + 2 }, () => stack.startIssue({}, repo)),
    );
    const { page } = await openTab(browser, stack.adminUrl);
    await page.goto('/');
    await signIn(page, ADMIN_TOKEN);
    await page.locator('#sessions').waitFor();
    await page.goto('about:blank');
    const scene = { stack, page, repo, flooder, fixer, largeOrigin: createLargeOrigin(stack.dir) };

    await deliveries(stack, issues, 'warming up');
    const [quiet, noisy, plainQuiet, plainNoisy] = [[], [], [], []];
    await stack.tmux.run('new-session', '-d', '-s', 'plain', 'stty raw -echo; cat >/dev/null');
    for (let round = 0; round < ROUNDS; round++) {
      execFileSync('sync');
      await sleep(500);
      quiet.push(...(await deliveries(stack, issues, `quiet ${round}`)));
      plainQuiet.push(...(await plainDeliveries(stack, 'plain', COMMENTS)));
      const ends = [];
      for (const noise of Object.values(NOISES)) ends.push(await noise(scene, round));
      noisy.push(...(await deliveries(stack, issues, `noisy ${round}`)));
      plainNoisy.push(...(await plainDeliveries(stack, 'plain', COMMENTS)));
      await Promise.all(ends.map((end) => end()));
    }
    printFigure({
      measure: 'Delivery to 20 sessions beside a console, a hanging host, a flood, clones and CI logs, p99',
      measured: slowdown(quiet, noisy),
      goal: '≤ 3×',
      met: p99(noisy) <= 3 * p99(quiet),
    });
    printFigure({ measure: 'Floor: plain delivery beside the same', measured: slowdown(plainQuiet, plainNoisy) });
  } finally {
    await Promise.all([browser.close(), stack.close()]);
  }
}
