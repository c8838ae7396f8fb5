import { spawn } from 'node:child_process';
import { errorText } from '../runtime/error-text.ts';

interface Run {
  program: string;
  args: string[];
  stdin?: string;
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutSeconds: number;
  signal?: AbortSignal;
}

export interface Finished {
  /** -1 if no exit was seen. */
  exitCode: number;
  stdout: string;
  stderr: string;
  /** Why it did not run to its own end. */
  failure?: string;
}

const MAX_OUTPUT_BYTES = 64 * 2 ** 20;
/** A child that left the group can hold the pipes open for ever. */
const DRAIN_MS = 2000;

/** Runs a program with no shell, in a process group of its own, none of which outlives the run. */
export async function runInGroup({ program, args, stdin, cwd, env, timeoutSeconds, signal }: Run): Promise<Finished> {
  const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let failure: string | undefined;
  let timer: NodeJS.Timeout | undefined;

  const exitCode = await new Promise<number>((resolve, reject) => {
    const child = spawn(program, args, { cwd, env, detached: true });
    const killGroup = (reason?: string): void => {
      failure ??= reason;
      try {
        if (child.pid) process.kill(-child.pid, 'SIGKILL');
      } catch {
        // The whole group has already ended.
      }
    };
    timer = setTimeout(killGroup, timeoutSeconds * 1000, `timed out after ${timeoutSeconds} s`);
    signal?.addEventListener('abort', () => killGroup('was interrupted'), { once: true });
    let bytes = 0;
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream].on('data', (chunk: Buffer) => {
        bytes += chunk.length;
        if (bytes > MAX_OUTPUT_BYTES) killGroup('printed more than 64 MiB');
        else output[stream].push(chunk);
      });
    }
    // A program may exit without reading its input.
    child.stdin.on('error', () => {}).end(stdin);
    child.on('error', reject).on('close', (code) => resolve(code ?? -1));
    child.on('exit', (_code, endedBy) => {
      killGroup(endedBy ? `was ended by ${endedBy}` : undefined);
      clearTimeout(timer);
      timer = setTimeout(() => {
        child.stdout.destroy();
        child.stderr.destroy();
      }, DRAIN_MS);
    });
  }).catch((error: NodeJS.ErrnoException) => {
    failure =
      error.code === 'E2BIG'
        ? 'could not start: the prompt is too long for an argument; use {promptFile} or `stdin: true`'
        : `could not start: ${errorText(error)}`;
    return -1;
  });
  clearTimeout(timer);
  const [stdout = '', stderr = ''] = [output.stdout, output.stderr].map((chunks) => Buffer.concat(chunks).toString());
  return { exitCode, stdout, stderr, failure };
}
