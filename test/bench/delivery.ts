import { fork } from 'node:child_process';
import { once } from 'node:events';
import { keys } from '../../libs/store/keys.ts';
import { startRedis } from '../support/redis.ts';
import { WEBHOOK_SECRET } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { median, ms, now, percentile, printFigure, times } from './figures.ts';
import { residentMiB } from './footprint.ts';
import { type Installation, settle, withSessions } from './installation.ts';
import { burst, latencies, sendInOrder, signedComment } from './load.ts';

async function medianBurst({ stack, issues, quiet }: Installation, total: number, rounds: number) {
  const results = [];
  for (let round = 0; round < rounds; round++) results.push(await quiet().then(() => burst(stack, issues, total)));
  return {
    msPerComment: median(results.map(({ msPerComment }) => msPerComment)),
    answerMs: results.flatMap(({ answerMs }) => answerMs),
  };
}

/** Milliseconds for each of the burst's webhooks, at a receiver that stores them and delivers nothing. */
async function bareBurst({ issues }: Installation) {
  const redis = await startRedis();
  const env = { REDIS_URL: redis.url, SECRET: WEBHOOK_SECRET };
  const receiver = fork(new URL('bare-receiver.mjs', import.meta.url), { env, execArgv: [] });
  try {
    const [port] = await once(receiver, 'message');
    const requests = Array(100).fill(await signedComment(issues[0], 'To the bare receiver.'));
    const took = [];
    for (let round = 0; round < 3; round++) {
      const start = now();
      await Promise.all(issues.map(() => sendInOrder({ webhookUrl: `http://127.0.0.1:${port}` }, requests)));
      took.push((now() - start) / (issues.length * requests.length));
    }
    return median(took);
  } finally {
    receiver.kill();
    await redis.stop();
  }
}

export const measureDelivery = () =>
  withSessions(20, async (installation) => {
    let plain = await installation.baseline();
    const latency = median(await latencies(installation.stack, installation.issues[0], 'alone', 200));
    printFigure({
      measure: 'Signed POST to submit in the pane, p50',
      measured: `${ms(latency)}, ${times(latency / plain)} plain (${ms(plain)})`,
      goal: '≤ 0.5×',
      met: latency <= plain / 2,
    });

    plain = await installation.baseline();
    const { msPerComment, answerMs } = await medianBurst(installation, 2000, 3);
    const rate = (each: number) => `${(1000 / each).toFixed(0)} a second, ${times(plain / each)} plain`;
    printFigure({
      measure: '2,000 comments over 20 sessions',
      measured: `${rate(msPerComment)} (${ms(plain)})`,
      goal: '≥ 20×',
      met: plain / msPerComment >= 20,
    });
    const p99 = percentile(answerMs, 0.99);
    printFigure({
      measure: 'Webhook answer in that burst, p99',
      measured: `${ms(p99)}, ${times(p99 / plain)} plain`,
      goal: '≤ 3×',
      met: p99 <= 3 * plain,
    });
    await installation.quiet();
    printFigure({ measure: 'The same webhooks, only stored', measured: rate(await bareBurst(installation)) });
  });

export const measureGrowth = () =>
  withSessions(20, async (installation) => {
    const { redis, quiet, processes } = installation;
    const [daemon] = await processes();
    const sample = async () => {
      await quiet();
      await settle();
      const used = Number(/used_memory:(\d+)/.exec(await redis.info('memory'))[1]);
      const dedupe = await redis.memory('USAGE', keys.seen, 'SAMPLES', 0);
      return { daemon: residentMiB([daemon]), dedupe: dedupe / 2 ** 20, rest: (used - dedupe) / 2 ** 20 };
    };
    await medianBurst(installation, 10_000, 2);
    const before = await sample();
    await medianBurst(installation, 10_000, 10);
    const after = await sample();
    const grown = (name: string) => `${(after[name] - before[name]).toFixed(1)} MiB`;
    printFigure({
      measure: 'Growth over 100,000 events',
      measured: `daemon ${grown('daemon')}, dedupe keys ${grown('dedupe')}, rest of Redis ${grown('rest')}`,
      goal: 'only the dedupe keys (± 10% or 3 MiB)',
      met: ['daemon', 'rest'].every((name) => after[name] <= Math.max(before[name] * 1.1, before[name] + 3)),
    });
  });

export const measureLargerBursts = () =>
  withSessions(20, async (installation) => {
    const { stack, redis } = installation;
    const small = (await medianBurst(installation, 2000, 3)).msPerComment;
    const compare = (measure: string, { msPerComment }) =>
      printFigure({
        measure,
        measured: `${ms(msPerComment)} a comment, ${times(msPerComment / small)}`,
        goal: '≤ 1.3×',
        met: msPerComment <= 1.3 * small,
      });
    compare('The burst at ten times the size', await medianBurst(installation, 20_000, 1));
    const others = await Promise.all(
      Array.from({ length: 10_000 }, () => signedComment(stack.repo.openIssue(), 'Not started yet.')),
    );
    await Promise.all(
      Array.from({ length: 20 }, (_, index) => sendInOrder(stack, others.slice(index * 500, (index + 1) * 500))),
    );
    await until('the records', async () => (await redis.hlen(keys.records)) >= 10_000);
    compare('The burst with 10,000 known work items', await medianBurst(installation, 2000, 3));
  });
