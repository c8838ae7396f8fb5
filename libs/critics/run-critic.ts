import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readJsonAnswer } from '../agents/json-answer.ts';
import type { Answer, OneShot } from '../agents/types.ts';
import { NO_USAGE, type Usage } from '../domain/usage.ts';
import { findProgram as findOnPath } from '../machine/programs.ts';
import { type Ran, runInGroup } from '../machine/run-in-group.ts';
import { builtInOf, type Critic, fillPlaceholders } from './critic.ts';

export interface Envelope {
  critic: string;
  harness: string;
  model: string;
  attribution: string;
  ok: boolean;
  /** -1 if no exit was seen. */
  exitCode: number;
  durationSeconds: number;
  output: string;
  error: string;
  /** `present` says whether the program reported any of it. */
  usage: Required<Omit<Usage, 'turns'>> & { present: boolean };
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
const MAX_OUTPUT_MIB = 64;

/** One round. Whatever goes wrong with the critic is in the envelope. */
export async function runCritic(critic: Critic, request: Request): Promise<Envelope> {
  const startedAt = Date.now();
  const oneShot = (await builtInOf(critic)?.loadOneShot?.())?.oneShot ?? ownCommand(critic);
  const ran = await ask(critic, oneShot, request);
  const answer = oneShot.read(ran?.stdout ?? '');
  const error = failureOf(critic, ran, answer);
  const { turns: _, costUsd = 0, ...tokens } = answer.usage ?? NO_USAGE;
  const { name, harness, model } = critic;
  return {
    critic: name,
    harness,
    model,
    attribution: `[${harness || name}/${model || 'default'}]`,
    ok: error === undefined,
    exitCode: ran?.code ?? -1,
    durationSeconds: (Date.now() - startedAt) / 1000,
    output: answer.output.trim(),
    error: error === undefined ? '' : `${programOf(critic)} ${error}`,
    usage: { ...tokens, costUsd, present: answer.usage !== undefined },
  };
}

function ownCommand({ stdin, outputFormat }: Critic): OneShot {
  return {
    invoke: ({ prompt, extraArgs }) => ({ args: [...extraArgs], stdin: stdin ? prompt : undefined }),
    read(stdout): Answer {
      const answer = readJsonAnswer(stdout);
      if (outputFormat === 'json') return answer;
      // A review in prose may quote an error object.
      return { ...answer, output: stdout, error: /^\s*\{.*\}\s*$/s.test(stdout) ? answer.error : undefined };
    },
  };
}

/** Undefined when there is no such program. */
async function ask(critic: Critic, oneShot: OneShot, request: Request): Promise<Ran | undefined> {
  const { prompt, root, cwd, workItem, specDir, env, signal } = request;
  const program = findProgram(critic, root, env);
  if (!program) return undefined;
  const folder = await mkdtemp(join(tmpdir(), 'the-loop-critic-'));
  try {
    const question = { prompt, promptFile: join(folder, 'prompt.md'), model: critic.model, cwd };
    await writeFile(question.promptFile, prompt);
    const extraArgs = fillPlaceholders(critic.args, { ...question, workItem, specDir });
    const { args, stdin: input } = oneShot.invoke({ ...question, extraArgs });
    const inherited = Object.entries(env).filter(([name]) => !OUR_SECRET.test(name));
    return await runInGroup({
      ...{ argv: [program, ...args], cwd, input, env: { ...Object.fromEntries(inherited), PWD: cwd, ...critic.env } },
      ...{ timeoutMs: critic.timeoutSeconds * 1000, signal, maxBuffer: MAX_OUTPUT_MIB * 2 ** 20, leavesNothing: true },
    });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function failureOf({ command, timeoutSeconds }: Critic, ran: Ran | undefined, { error }: Answer): string | undefined {
  const hint = /\s/.test(command) ? '; command is one executable, and its arguments go in args' : '';
  if (!ran) return `was not found, or is not executable${hint}`;
  if (ran.end === 'not-started') {
    const tooLong = 'the prompt is too long for an argument; use {promptFile} or `stdin: true`';
    return `could not start: ${ran.errorCode === 'E2BIG' ? tooLong : ran.error}`;
  }
  if (ran.end === 'timed-out') return `timed out after ${timeoutSeconds} s`;
  if (ran.end === 'interrupted') return 'was interrupted';
  if (ran.end === 'overflowed') return `printed more than ${MAX_OUTPUT_MIB} MiB`;
  if (ran.end === 'killed') return `was ended by ${ran.by}`;
  if (ran.code === 0) return error && `reported an error: ${error}`;
  return [`exited with ${ran.code}`, error, ran.stderr.trim().slice(-2000)].filter(Boolean).join(': ');
}

export function programOf(critic: Critic): string {
  return builtInOf(critic)?.program ?? critic.command;
}

/** A path is relative to the repository's root, like the config that names it. */
export function findProgram(critic: Critic, root: string, env: NodeJS.ProcessEnv): string | undefined {
  return findOnPath(programOf(critic), { ...env, ...critic.env }, root);
}
