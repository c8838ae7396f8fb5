import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { execa } from 'execa';

const TIMEOUT_MS = 20_000;

/** A bare name is looked up on `env.PATH`. Anything relative starts from `root`. */
export function findProgram(command: string, env = process.env, root = process.cwd()): string | undefined {
  const folders = command.includes('/') ? [''] : (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(root, folder, command)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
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
