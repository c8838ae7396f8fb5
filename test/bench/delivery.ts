import { fork } from 'node:child_process';
import { once } from 'node:events';
import { keys } from '../../libs/store/keys.ts';
import { startRedis } from '../support/redis.ts';
import { WEBHOOK_SECRET } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { median, ms, percentile, printFigure, times } from './figures.ts';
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

/** Lends the installation's agents to a receiver that only stores and pastes. */
async function withBareReceiver<Result>(installation: Installation, measure: (bare: Installation) => Promise<Result>) {
  const { stack, issues } = installation;
  const names = issues.map(async ({ number, ref }) => [number, (await stack.session(ref)).tmuxTarget]);
  const SESSIONS = JSON.stringify(Object.fromEntries(await Promise.all(names)));
  const redis = await startRedis();
  const { PATH } = process.env;
  const env = { PATH, SESSIONS, REDIS_URL: redis.url, SECRET: WEBHOOK_SECRET, TMUX_SOCKET: stack.tmux.socket };
  const receiver = fork(new URL('bare-receiver.mjs', import.meta.url), { env, execArgv: [] });
  try {
    const [port] = await once(receiver, 'message');
    return await measure({ ...installation, stack: { ...stack, webhookUrl: `http://127.0.0.1:${port}` } });
  } finally {
    await stack.tmux.run('kill-session', '-t', '=bare');
    receiver.kill();
    await redis.stop();
  }
}

/** Each as a multiple of plain delivery, and in words. */
async function timeDelivery(installation: Installation, label: string) {
  let plain = await installation.baseline();
  const cost = (took: number) => ({
    ratio: took / plain,
    text: `${ms(took)}, ${times(took / plain)} plain (${ms(plain)})`,
  });
  const latency = cost(median(await latencies(installation.stack, installation.issues[0], label, 200)));
  plain = await installation.baseline();
  const { msPerComment, answerMs } = await medianBurst(installation, 2000, 3);
  const ratio = plain / msPerComment;
  const rate = { ratio, text: `${(1000 / msPerComment).toFixed(0)} a second, ${times(ratio)} plain (${ms(plain)})` };
  return { latency, rate, answer: cost(percentile(answerMs, 0.99)) };
}

export const measureDelivery = () =>
  withSessions(20, async (installation) => {
    const ours = await timeDelivery(installation, 'ours');
    const bare = await withBareReceiver(installation, (lent) => timeDelivery(lent, 'bare'));
    for (const [name, measure, goal, met] of [
      ['latency', 'Signed POST to submit in the pane, p50', '≤ 0.5×', ours.latency.ratio <= 0.5],
      ['rate', '2,000 comments over 20 sessions', '≥ 20×', ours.rate.ratio >= 20],
      ['answer', 'Webhook answer in that burst, p99', '≤ 3×', ours.answer.ratio <= 3],
    ] as const) {
      printFigure({ measure, measured: ours[name].text, goal, met });
      printFigure({ measure: 'Floor: a bare receiver', measured: bare[name].text });
    }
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
