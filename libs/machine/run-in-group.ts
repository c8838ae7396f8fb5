import { execa } from 'execa';

interface Run {
  /** No shell reads them. */
  argv: readonly [string, ...string[]];
  cwd?: string;
  env: NodeJS.ProcessEnv;
  input?: string;
  /** After this long, or at `signal`, the whole process group is killed. */
  timeoutMs: number;
  signal?: AbortSignal;
  /** For each output. */
  maxBuffer?: number;
  /** The group is also killed when the program ends. */
  leavesNothing?: boolean;
}

export type Ran = { stdout: string; stderr: string; code?: number } & (
  | { end: 'exited' | 'timed-out' | 'interrupted' | 'overflowed' }
  | { end: 'killed'; by: string }
  | { end: 'not-started'; error: string; errorCode?: string }
);

/** How long output is still read after the program's end. A daemon that it started may hold the pipes for ever. */
const DRAIN_MS = 1000;
/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Runs a program in a process group of its own. execa's own limits would end only the group's leader. */
export async function runInGroup({ argv, timeoutMs, signal, leavesNothing, ...options }: Run): Promise<Ran> {
  // Node's own error for this would quote the value, which may be a secret.
  if ([...argv, ...Object.values(options.env)].some((text) => text?.includes('\0'))) {
    return {
      end: 'not-started',
      error: 'an argument or environment variable holds a NUL byte',
      stdout: '',
      stderr: '',
    };
  }
  const [program, ...args] = argv;
  const stdin = options.input === undefined ? 'ignore' : 'pipe';
  const child = execa(program, args, { ...options, stdin, extendEnv: false, detached: true, reject: false });
  let stoppedAs: 'timed-out' | 'interrupted' | undefined;
  const killGroup = (reason?: typeof stoppedAs): void => {
    stoppedAs ??= reason;
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // The group ended by itself.
    }
  };
  const stopReading = (): void => {
    child.stdout.destroy();
    child.stderr.destroy();
  };
  let timer = setTimeout(killGroup, Math.min(timeoutMs, LONGEST_TIMER_MS), 'timed-out');
  signal?.addEventListener('abort', () => killGroup('interrupted'), { once: true });
  child.once('exit', () => {
    clearTimeout(timer);
    if (leavesNothing) killGroup();
    // setImmediate lets a busy event loop read what is already in the pipes.
    timer = setTimeout(() => setImmediate(stopReading), DRAIN_MS);
  });
  const result = await child;
  clearTimeout(timer);
  const output = { stdout: result.stdout ?? '', stderr: result.stderr ?? '', code: result.exitCode };
  if (stoppedAs || result.isMaxBuffer) return { ...output, end: stoppedAs ?? 'overflowed' };
  if (result.signal) return { ...output, end: 'killed', by: result.signal };
  if (result.exitCode !== undefined) return { ...output, end: 'exited' };
  const error = result.originalMessage ?? `cannot run ${program}`;
  return { ...output, end: 'not-started', error, errorCode: result.code };
}
