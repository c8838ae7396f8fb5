import { execa } from 'execa';
import { findExecutable } from '../critics/find-program.ts';

const TIMEOUT_MS = 20_000;

/** The program of each built-in harness, most preferred first. */
export const AGENT_PROGRAMS: Readonly<Record<string, string>> = {
  claude: 'claude',
  codex: 'codex',
  cursor: 'cursor-agent',
};

export function findProgram(command: string, env: NodeJS.ProcessEnv = process.env): string | undefined {
  return findExecutable(command, env.PATH, process.cwd());
}

export type ProgramResult = { output: string; error?: undefined } | { output?: undefined; error: string };

/** Runs a program that may be missing, and gives it no way to ask a question. */
export async function runProgram(
  command: string,
  args: string[],
  options: { cwd?: string; env?: NodeJS.ProcessEnv } = {},
): Promise<ProgramResult> {
  const result = await execa(command, args, {
    ...options,
    extendEnv: !options.env,
    stdin: 'ignore',
    reject: false,
    timeout: TIMEOUT_MS,
  });
  if (!result.failed) return { output: result.stdout.trim() };
  if (result.code === 'ENOENT') return { error: `${command} is not on PATH` };
  if (result.timedOut) return { error: `${command} did not answer within ${TIMEOUT_MS / 1000} s` };
  return { error: result.stderr?.trim().split('\n', 1)[0] || `${command} failed (${result.code ?? result.exitCode})` };
}
