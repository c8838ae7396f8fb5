import { createHash } from 'node:crypto';
import { readFileSync, realpathSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { homeOf } from '../config/home.ts';
import { writeSecretFile } from './secret-file.ts';

// A running installation leaves a pointer to itself, named after its config file. Commands follow it without reading
// that file, which may have been broken since, and whose schema takes longer to load than a command takes to run.

/** The part of the config that leads to the admin API, its token and the daemon. */
export interface Installation {
  service: { host: string; port: number };
  state: { root: string };
}

/** With a `pid`, the pointer counts only while that process lives. */
export function leavePointer(
  { config: { service, state }, file }: { config: Installation; file: string | undefined },
  env: NodeJS.ProcessEnv,
  pid?: number,
): void {
  writeSecretFile(pointerPath(file, env), JSON.stringify({ service, state, pid }));
}

/** Points to this process until it exits. In a home that cannot be written, as in a container, commands read the config. */
export function pointToThisProcess(loaded: Parameters<typeof leavePointer>[0], env: NodeJS.ProcessEnv): void {
  try {
    leavePointer(loaded, env, process.pid);
  } catch {
    return;
  }
  process.once('exit', () => {
    if (followPointer(loaded.file, env)?.pid === process.pid) rmSync(pointerPath(loaded.file, env));
  });
}

export function followPointer(
  configFile: string | undefined,
  env: NodeJS.ProcessEnv,
): (Installation & { pid?: number }) | undefined {
  try {
    const { service, state, pid } = JSON.parse(readFileSync(pointerPath(configFile, env), 'utf8'));
    if (pid) process.kill(pid, 0);
    return service.host && state.root ? { service, state, pid } : undefined;
  } catch {
    return undefined;
  }
}

function pointerPath(configFile: string | undefined, env: NodeJS.ProcessEnv): string {
  return noteAbout(configFile, env, 'json');
}

/** Where the operator's home keeps something about a config file, out of reach of whoever wrote that file. */
export function noteAbout(configFile: string | undefined, env: NodeJS.ProcessEnv, ending: string): string {
  // The file itself may be a link that is swapped, or that several installations share.
  const path = configFile ? join(realpathSync(dirname(configFile)), basename(configFile)) : '';
  const digest = createHash('sha256').update(path).digest('hex').slice(0, 32);
  return join(homeOf(env), '.local', 'state', 'the-loop', `${digest}.${ending}`);
}

/** Where a program on this machine reaches the admin API. */
export function adminUrl({ service: { host, port } }: Installation): string {
  if (host === '0.0.0.0' || host === '::') return `http://127.0.0.1:${port}`;
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
}
