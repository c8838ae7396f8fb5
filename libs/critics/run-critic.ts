import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readJsonAnswer } from '../agents/json-answer.ts';
import { oneShotFor } from '../agents/one-shot.ts';
import type { Answer, Usage } from '../agents/one-shot-types.ts';
import type { Critic } from './critic.ts';
import { findProgram, programOf } from './find-program.ts';
import { fillPlaceholders } from './placeholders.ts';
import { type Finished, runInGroup } from './run-in-group.ts';

export interface Envelope {
  critic: string;
  harness: string;
  model: string;
  attribution: string;
  ok: boolean;
  exitCode: number;
  durationSeconds: number;
  output: string;
  error: string;
  usage: Usage;
}

interface Request {
  prompt: string;
  root: string;
  cwd: string;
  workItem: string;
  specDir: string;
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

/** A critic gives an opinion. It must not be able to act as the agent or the operator. */
const OUR_SECRET = /^THE_LOOP_.*(TOKEN|SECRET|KEY)$/;

/** One round. Whatever goes wrong with the critic is in the envelope. */
export async function runCritic(critic: Critic, request: Request): Promise<Envelope> {
  const startedAt = Date.now();
  const finished = await ask(critic, request);
  const answer = readAnswer(critic, finished.stdout);
  const error = failureOf(finished, answer);
  const { name, harness, model } = critic;
  return {
    critic: name,
    harness,
    model,
    attribution: `[${harness || name}/${model || 'default'}]`,
    ok: error === undefined,
    exitCode: finished.exitCode,
    durationSeconds: (Date.now() - startedAt) / 1000,
    output: answer.output.trim(),
    error: error === undefined ? '' : `${programOf(critic)} ${error}`,
    usage: answer.usage,
  };
}

async function ask(critic: Critic, { prompt, root, cwd, workItem, specDir, env, signal }: Request): Promise<Finished> {
  const program = findProgram(critic, root, env);
  if (!program) {
    const hint = /\s/.test(critic.command) ? '; command is one executable, and its arguments go in args' : '';
    return { exitCode: -1, stdout: '', stderr: '', failure: `was not found, or is not executable${hint}` };
  }
  const folder = await mkdtemp(join(tmpdir(), 'the-loop-critic-'));
  try {
    const promptFile = join(folder, 'prompt.md');
    await writeFile(promptFile, prompt);
    const { model, timeoutSeconds } = critic;
    const args = fillPlaceholders(critic.args, { prompt, promptFile, model, workItem, specDir, cwd });
    const builtIn = critic.command ? undefined : oneShotFor(critic.harness);
    const inherited = Object.entries(env).filter(([name]) => !OUR_SECRET.test(name));
    return await runInGroup({
      ...{ program, cwd, timeoutSeconds, signal },
      ...(builtIn?.invoke({ prompt, promptFile, model, cwd, extraArgs: args }) ?? {
        args,
        stdin: critic.stdin ? prompt : undefined,
      }),
      env: { ...Object.fromEntries(inherited), PWD: cwd, ...critic.env },
    });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function readAnswer({ command, harness, outputFormat }: Critic, stdout: string): Answer {
  const builtIn = command ? undefined : oneShotFor(harness);
  if (builtIn) return builtIn.read(stdout);
  const answer = readJsonAnswer(stdout);
  if (outputFormat === 'json') return answer;
  // A review in prose may quote an error object.
  return { ...answer, output: stdout, error: /^\s*\{.*\}\s*$/s.test(stdout) ? answer.error : undefined };
}

function failureOf({ failure, exitCode, stderr }: Finished, { error }: Answer): string | undefined {
  if (failure) return failure;
  if (exitCode === 0) return error && `reported an error: ${error}`;
  return [`exited with ${exitCode}`, error, stderr.trim().slice(-2000)].filter(Boolean).join(': ');
}
