import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { freePort } from './free-port.ts';
import { until } from './until.ts';

export const SERVICES = ['audit', 'notifier', 'tmux-runner', 'dispatcher', 'admin', 'ingest'];

/** Runs services from their own entry points. `dispatcher#2` names a second replica. */
export function serviceProcesses(env: Record<string, string | undefined>, dir: string) {
  const running = new Map<string, { child: ChildProcess; healthUrl: string }>();
  let dist = fileURLToPath(new URL('../../dist', import.meta.url));

  async function start(name: string, extraEnv: Record<string, string> = {}) {
    const entry = join(dist, `${name.split('#')[0]}.js`);
    const [port, logFile] = [await freePort(), join(dir, `${name}.log`)];
    const log = openSync(logFile, 'a');
    const child = spawn(process.execPath, [entry], {
      env: { ...env, THE_LOOP_HEALTH_PORT: String(port), ...extraEnv },
      stdio: ['ignore', log, log],
    });
    const healthUrl = `http://127.0.0.1:${port}/health`;
    running.set(name, { child, healthUrl });
    await until(
      `${name} to answer`,
      async () => child.exitCode !== null || (await fetch(healthUrl).catch(() => undefined)),
    );
    if (child.exitCode !== null) throw new Error(`${name} exited:\n${readFileSync(logFile, 'utf8')}`);
  }

  /** Resolves with the exit code. */
  async function kill(name: string, signal: NodeJS.Signals = 'SIGKILL') {
    const child = running.get(name)?.child;
    running.delete(name);
    if (!child || child.exitCode !== null || child.signalCode !== null) return child?.exitCode;
    child.kill(signal);
    return (await once(child, 'exit'))[0];
  }

  return {
    start,
    kill,
    /** Later starts use this build. */
    runFrom(folder: string) {
      dist = folder;
    },
    pid: (name: string) => running.get(name)?.child.pid,
    signal: (name: string, signal: NodeJS.Signals) => running.get(name)?.child.kill(signal),
    health: (name: string) => fetch(running.get(name)?.healthUrl ?? ''),
    async startAll() {
      await Promise.all(SERVICES.map((name) => start(name)));
    },
    async killAll() {
      await Promise.all([...running.keys()].map((name) => kill(name)));
    },
  };
}
