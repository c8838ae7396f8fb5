import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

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

export function cpuSeconds(pids: number[]) {
  const ticksPerSecond = Number(execFileSync('getconf', ['CLK_TCK']));
  const ticks = pids.flatMap((pid) =>
    readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13),
  );
  return ticks.reduce((sum, each) => sum + Number(each), 0) / ticksPerSecond;
}
