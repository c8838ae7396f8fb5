import { execa } from 'execa';
import type { Host, HostCommand, HostResult } from './host.ts';

/** The host is the machine this process runs on; commands get `environment` and nothing else of ours. */
export function localHost(environment: NodeJS.ProcessEnv): Host {
  return {
    async run({ argv: [program, ...args], cwd, env, timeoutMs }: HostCommand): Promise<HostResult> {
      const child = execa(program, args, {
        cwd,
        env: { ...environment, ...env },
        extendEnv: false,
        stdin: 'ignore',
        detached: true,
        reject: false,
      });
      let timedOut = false;
      const timer = setTimeout(() => {
        timedOut = true;
        if (child.pid) killGroup(child.pid);
        // A descendant that left the group may still hold the pipes open.
        child.stdout.destroy();
        child.stderr.destroy();
      }, timeoutMs);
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
