import { execFileSync, spawn } from 'node:child_process';
import { rmSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { redisUrlOf } from '../../libs/runtime/stored-secrets.ts';
import { connectWorker } from '../../libs/store/connect.ts';
import { keys } from '../../libs/store/keys.ts';
import { createStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { compareConfinement } from './confinement.ts';
import { compareConsoleSizes } from './console.ts';
import { median, now, percentile, printFigure } from './figures.ts';
import { cpuSeconds, daemonProcesses, residentMiB } from './footprint.ts';
import { writeLargeLog } from './large-log.ts';
import { arrivalOf, burst, sendInOrder, signedComment } from './load.ts';
import { plainDeliveries } from './plain-delivery.ts';

// `make bench`, or with names of parts: `node --import tsx test/bench/main.ts latency burst`.
// BENCH_PROFILE=daemon.cpuprofile also profiles the daemon.

const CLI = fileURLToPath(new URL('../../dist/the-loop.js', import.meta.url));
// The stand-in shares this process with the sender, and listing all those comments for the backstop would stall both.
const stack = await createStack({
  config: { polling: { backstopSeconds: 0 }, routing: { progress: { enabled: true } } },
});
if (process.env.BENCH_PROFILE) {
  const profiling = ['--cpu-prof', `--cpu-prof-name=${process.env.BENCH_PROFILE}`];
  spawn(process.execPath, [...profiling, CLI, 'start', '--foreground'], { env: stack.env, stdio: 'ignore' });
  await until('the daemon', async () => (await stack.cli(['status'])).exitCode === 0);
} else await stack.start();
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stack.close().finally(() => process.exit(1)));
const redis = connectWorker(redisUrlOf({ redis: { url: stack.redis?.url }, state: { root: stack.stateRoot } }));
const issues = [];
const ms = (value: number) => `${value.toFixed(value < 1 ? 2 : 1)} ms`;
const times = (ratio: number) => `${ratio.toFixed(2)}×`;

async function haveSessions(count: number) {
  while (issues.length < count)
    issues.push(...(await Promise.all(Array.from({ length: 10 }, () => stack.startIssue()))));
  await quiet();
  return issues.slice(0, count);
}

/** No lane has an entry left. */
const quiet = () =>
  until(
    'the queues to empty',
    async () => (await redis.keys(keys.laneList('*', '*'))).every((key) => /:(notices|statuses):/.test(key)),
    300_000,
  );
/** V8 shrinks its heap once, up to 100 s after the last work. */
const settle = () => sleep(120_000);
const processes = async () => daemonProcesses((await stack.api('/status')).body.services[0].pid, stack.stateRoot);

/** Measured just before each part that is compared with it. */
async function baseline() {
  await quiet();
  return median(plainDeliveries(stack, (await stack.session(issues[0].ref)).tmuxTarget, 100));
}

async function medianBurst(total: number, rounds: number) {
  const results = [];
  for (let round = 0; round < rounds; round++)
    results.push(await quiet().then(() => burst(stack, issues.slice(0, 20), total)));
  return {
    msPerComment: median(results.map(({ msPerComment }) => msPerComment)),
    answerMs: results.flatMap(({ answerMs }) => answerMs),
  };
}

const parts = {
  sandbox: compareConfinement,
  console: compareConsoleSizes,

  async idle() {
    await haveSessions(50);
    await until('the announcements', () => stack.events('session.announced').length === 50, 120_000);
    const pids = await processes();
    await settle();
    const [before, start] = [cpuSeconds(pids), now()];
    await sleep(60_000);
    const percent = ((cpuSeconds(pids) - before) * 100_000) / (now() - start);
    const memory = residentMiB(pids);
    printFigure({
      measure: 'Idle memory, Redis and the gateway included, 50 sessions',
      measured: `${memory.toFixed(0)} MiB`,
      goal: '≤ 200 MiB',
      met: memory <= 200,
    });
    printFigure({
      measure: 'Idle CPU, 50 sessions',
      measured: `${percent.toFixed(2)}% of a core`,
      goal: '< 1%',
      met: percent < 1,
    });
  },

  async cli() {
    await haveSessions(50);
    const commands = { node: ['-e', '0'], '--help': [CLI, '--help'], 'sessions list': [CLI, 'sessions', 'list'] };
    const took = { node: [], '--help': [], 'sessions list': [] };
    for (let round = 0; round < 21; round++) {
      for (const [name, args] of Object.entries(commands)) {
        const start = now();
        execFileSync(process.execPath, args, { env: stack.env });
        took[name].push(now() - start);
      }
    }
    for (const [name, most] of [
      ['--help', 3],
      ['sessions list', 5],
    ] as const) {
      const ratio = median(took[name]) / median(took.node);
      printFigure({
        measure: `\`the-loop ${name}\``,
        measured: `${ms(median(took[name]))}, ${times(ratio)} \`node -e 0\``,
        goal: `≤ ${most}×`,
        met: ratio <= most,
      });
    }
  },

  async events() {
    const log = join(stack.dir, 'large.jsonl');
    writeLargeLog(log, 1_000_000);
    const took = (...filter: string[]) => {
      const runs = Array.from({ length: 5 }, () => {
        const start = now();
        execFileSync(process.execPath, [CLI, 'events', '--file', log, ...filter], { env: stack.env });
        return now() - start;
      });
      return ms(median(runs));
    };
    printFigure({
      measure: '`the-loop events` on a million lines',
      measured: `${took()} for the last 50, ${took('--type', 'session.*')} to search it all`,
    });
    rmSync(log);
  },

  async latency() {
    const [issue] = await haveSessions(10);
    const plain = await baseline();
    const texts = Array.from({ length: 200 }, (_, index) => `One at a time (${index}).`);
    const requests = await Promise.all(texts.map((text) => signedComment(issue, text)));
    const arrivals = [];
    const arrived = async (index: number) => sleep(30).then(() => arrivalOf(stack, issue, texts[index], 5));
    const sent = await sendInOrder(
      stack,
      requests,
      async (index) => index > 0 && arrivals.push(await arrived(index - 1)),
    );
    const latency = median(arrivals.map((at, index) => at - sent[index].sentAt));
    printFigure({
      measure: 'Signed POST to submit in the pane, p50',
      measured: `${ms(latency)}, ${times(latency / plain)} plain (${ms(plain)})`,
      goal: '≤ 0.5×',
      met: latency <= plain / 2,
    });
  },

  async burst() {
    await haveSessions(20);
    const plain = await baseline();
    const { msPerComment, answerMs } = await medianBurst(2000, 3);
    const [speedUp, p99] = [plain / msPerComment, percentile(answerMs, 0.99)];
    printFigure({
      measure: '2,000 comments over 20 sessions',
      measured: `${(1000 / msPerComment).toFixed(0)} a second, ${times(speedUp)} plain (${ms(plain)})`,
      goal: '≥ 20×',
      met: speedUp >= 20,
    });
    printFigure({
      measure: 'Webhook answer in that burst, p99',
      measured: `${ms(p99)}, ${times(p99 / plain)} plain`,
      goal: '≤ 3×',
      met: p99 <= 3 * plain,
    });
  },

  async growth() {
    await haveSessions(20);
    const [daemon] = await processes();
    const sample = async () => {
      await quiet();
      await settle();
      const used = Number(/used_memory:(\d+)/.exec(await redis.info('memory'))[1]);
      const dedupe = await redis.memory('USAGE', keys.seen, 'SAMPLES', 0);
      return { daemon: residentMiB([daemon]), dedupe: dedupe / 2 ** 20, rest: (used - dedupe) / 2 ** 20 };
    };
    await medianBurst(10_000, 2);
    const before = await sample();
    await medianBurst(10_000, 10);
    const after = await sample();
    const grown = (name: string) => `${(after[name] - before[name]).toFixed(1)} MiB`;
    printFigure({
      measure: 'Growth over 100,000 events',
      measured: `daemon ${grown('daemon')}, dedupe keys ${grown('dedupe')}, rest of Redis ${grown('rest')}`,
      goal: 'only the dedupe keys (± 10% or 3 MiB)',
      met: ['daemon', 'rest'].every((name) => after[name] <= Math.max(before[name] * 1.1, before[name] + 3)),
    });
  },

  // Last, because the stand-in is slow once it has 10,000 issues.
  async scale() {
    await haveSessions(20);
    const small = (await medianBurst(2000, 3)).msPerComment;
    const compare = (measure: string, { msPerComment }) =>
      printFigure({
        measure,
        measured: `${ms(msPerComment)} a comment, ${times(msPerComment / small)}`,
        goal: '≤ 1.3×',
        met: msPerComment <= 1.3 * small,
      });
    compare('The burst at ten times the size', await medianBurst(20_000, 1));
    const others = await Promise.all(
      Array.from({ length: 10_000 }, () => signedComment(stack.repo.openIssue(), 'Not started yet.')),
    );
    await Promise.all(
      Array.from({ length: 20 }, (_, index) => sendInOrder(stack, others.slice(index * 500, (index + 1) * 500))),
    );
    await until('the records', async () => (await redis.hlen(keys.records)) >= 10_000);
    compare('The burst with 10,000 known work items', await medianBurst(2000, 3));
  },
};

try {
  console.log(
    `Node ${process.version}, ${execFileSync('tmux', ['-V']).toString().trim()}, ${cpus().length} × ${cpus()[0].model}\n`,
  );
  console.log('| Measure | Measured | Goal | |\n| --- | --- | --- | --- |');
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) await parts[name]();
} finally {
  redis.disconnect();
  await stack.close();
}
