import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { redisUrlOf } from '../../libs/runtime/stored-secrets.ts';
import { connectWorker } from '../../libs/store/connect.ts';
import { keys } from '../../libs/store/keys.ts';
import { createStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { median } from './figures.ts';
import { daemonProcesses } from './footprint.ts';
import { plainDeliveries } from './plain-delivery.ts';

export const CLI = fileURLToPath(new URL('../../dist/the-loop.js', import.meta.url));

/** V8 shrinks its heap once, up to 100 s after the last work. */
export const settle = () => sleep(120_000);

export type Installation = Awaited<ReturnType<typeof install>>;

async function install(stack: Awaited<ReturnType<typeof createStack>>, sessions: number) {
  if (process.env.BENCH_PROFILE) {
    const profiling = ['--cpu-prof', `--cpu-prof-name=${process.env.BENCH_PROFILE}`];
    spawn(process.execPath, [...profiling, CLI, 'start', '--foreground'], { env: stack.env, stdio: 'ignore' });
    await until('the daemon', async () => (await stack.cli(['status'])).exitCode === 0);
  } else await stack.start();
  const issues = [];
  while (issues.length < sessions)
    issues.push(...(await Promise.all(Array.from({ length: 10 }, () => stack.startIssue()))));

  const redis = connectWorker(redisUrlOf({ redis: { url: stack.redis?.url }, state: { root: stack.stateRoot } }));
  /** No lane has an entry left, but those that wait for GitHub's pace. */
  const quiet = () =>
    until(
      'the queues to empty',
      async () => (await redis.keys(keys.laneList('*', '*'))).every((key) => /:(notices|statuses):/.test(key)),
      300_000,
    );
  return {
    ...{ stack, issues, redis, quiet },
    processes: async () => daemonProcesses((await stack.api('/status')).body.services[0].pid, stack.stateRoot),
    /** Measured just before each part that is compared with it. */
    async baseline() {
      await quiet();
      return median(await plainDeliveries(stack, (await stack.session(issues[0].ref)).tmuxTarget, 100));
    },
  };
}

/** A running daemon with so many live sessions, for as long as `use` takes. */
export async function withSessions<Result>(sessions: number, use: (installation: Installation) => Promise<Result>) {
  // The stand-in shares this process with the sender, and listing all those comments for the backstop would stall both.
  const stack = await createStack({
    config: { polling: { backstopSeconds: 0 }, routing: { progress: { enabled: true } } },
  });
  const interrupt = () => stack.close().finally(() => process.exit(1));
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    const installation = await install(stack, sessions);
    return await installation
      .quiet()
      .then(() => use(installation))
      .finally(() => installation.redis.disconnect());
  } finally {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
    await stack.close();
  }
}
