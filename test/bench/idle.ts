import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { createStore } from '../../libs/store/store.ts';
import { seedWorkItems } from '../support/seed.ts';
import { now, printFigure, times } from './figures.ts';
import { cpuSeconds, residentMiB } from './footprint.ts';
import { type Installation, settle, withSessions } from './installation.ts';

/** Three installations idle side by side: one with live sessions, and two with stored work items. */
export const measureIdle = () =>
  withSessions(50, (live) => withSessions(0, (small) => withSessions(0, (large) => compare(live, small, large))));

async function compare(live: Installation, small: Installation, large: Installation) {
  for (const [{ redis, stack }, count] of [
    [small, 100],
    [large, 10_000],
  ] as const) {
    await seedWorkItems(createStore(redis), 0, count, { repositories: 100 });
    await stack.api('/sessions/page');
  }
  const processes = await Promise.all([live, small, large].map((each) => each.processes()));
  const bare = spawn(process.execPath, ['-e', 'process.stdin.resume()']);
  await settle();
  const [before, start] = [processes.map(cpuSeconds), now()];
  await sleep(60_000);
  const [percent, few, many] = processes.map(
    (pids, at) => ((cpuSeconds(pids) - before[at]) * 100_000) / (now() - start),
  );

  const [pids] = processes;
  const mebibytes = (...some: number[]) => residentMiB(some).toFixed(0);
  const parts = `daemon ${mebibytes(pids[0])}, gateway ${mebibytes(pids.at(-1))}, an empty Node ${mebibytes(bare.pid)}`;
  bare.kill();
  printFigure({
    measure: 'Idle memory, Redis and the gateway included, 50 sessions',
    measured: `${mebibytes(...pids)} MiB (${parts})`,
    goal: '≤ 120 MiB',
    met: residentMiB(pids) <= 120,
  });
  const ofCore = (value: number) => `${value.toFixed(2)}% of a core`;
  printFigure({ measure: 'Idle CPU, 50 sessions', measured: ofCore(percent), goal: '< 1%', met: percent < 1 });
  printFigure({
    measure: 'Idle CPU, 10,000 work items against 100',
    measured: `${ofCore(many)}, ${times(many / few)}`,
    goal: '≤ 2×',
    met: many <= 2 * few,
  });
}
