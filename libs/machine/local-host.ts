import { execa } from 'execa';
import type { Host, HostCommand, HostResult } from './host.ts';

/** How long output is still read after the program's end. A daemon that it started may hold the pipes for ever. */
const DRAIN_MS = 1000;
/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The host is the machine this process runs on; commands get `environment` and nothing else of ours. */
export function localHost(environment: NodeJS.ProcessEnv): Host {
  return {
    async run({ argv, cwd, env, timeoutMs }: HostCommand): Promise<HostResult> {
      const [program, ...args] = argv;
      const fullEnv = { ...environment, ...env };
      // Node's own error for this would quote the value, which may be a secret.
      if ([...argv, ...Object.values(fullEnv)].some((text) => text?.includes('\0'))) {
        return { outcome: 'not-started', error: 'an argument or environment variable holds a NUL byte' };
      }
      const child = execa(program, args, {
        cwd,
        env: fullEnv,
        extendEnv: false,
        stdin: 'ignore',
        detached: true,
        reject: false,
      });
      const stopReading = (): void => {
        child.stdout.destroy();
        child.stderr.destroy();
      };
      let timedOut = false;
      const giveUp = (): void => {
        timedOut = true;
        if (child.pid) killGroup(child.pid);
      };
      let timer = setTimeout(giveUp, Math.min(timeoutMs, LONGEST_TIMER_MS));
      child.once('exit', () => {
        clearTimeout(timer);
        // setImmediate lets a busy event loop read what is already in the pipes.
        timer = setTimeout(() => setImmediate(stopReading), DRAIN_MS);
      });
      const result = await child;
      clearTimeout(timer);
      if (timedOut) return { outcome: 'timed-out' };
      if (result.exitCode === undefined && !result.isTerminated) {
        return { outcome: 'not-started', error: result.originalMessage ?? `cannot run ${program}` };
      }
      return { outcome: 'exited', code: result.exitCode ?? 128, stdout: result.stdout, stderr: result.stderr };
    },
  };
}

function killGroup(leader: number): void {
  try {
    process.kill(-leader, 'SIGKILL');
  } catch {
    // The group ended by itself.
  }
}
