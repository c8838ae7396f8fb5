import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

/** The daemon, its children (the private Redis and the tmux control client) and the gateway. Linux only. */
export function daemonProcesses(pid: number, stateRoot: string) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').trim().split(' ');
  const gateway = spawnSync('pgrep', ['-f', `on-host gateway ${stateRoot}`], { encoding: 'utf8' }).stdout.split('\n');
  return [pid, ...[...children, ...gateway].filter(Boolean).map(Number)];
}

export function residentMiB(pids: number[]) {
  const kibibytes = pids.map((pid) =>
    Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0),
  );
  return kibibytes.reduce((sum, each) => sum + each) / 1024;
}

/** Of all their threads, to the nanosecond. */
export function cpuSeconds(pids: number[]) {
  const threads = pids.flatMap((pid) =>
    readdirSync(`/proc/${pid}/task`).map((thread) => `/proc/${pid}/task/${thread}`),
  );
  return (
    threads.reduce((sum, thread) => sum + Number.parseInt(readFileSync(`${thread}/schedstat`, 'utf8'), 10), 0) / 1e9
  );
}
