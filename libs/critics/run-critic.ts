import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { readJsonAnswer } from '../agents/json-answer.ts';
import { savePrompt } from '../agents/prompt-argument.ts';
import type { Answer, OneShot } from '../agents/types.ts';
import { processResultSchema } from '../domain/process/requests.ts';
import { NO_USAGE, usageSchema } from '../domain/usage.ts';
import { findProgram as findOnPath } from '../machine/programs.ts';
import { type Ran, runInGroup } from '../machine/run-in-group.ts';
import { builtInOf, type Critic, criticSchema, fillPlaceholders } from './critic.ts';

export const envelopeSchema = z.object({
  critic: z.string(),
  harness: z.string(),
  model: z.string(),
  attribution: z.string(),
  ok: z.boolean(),
  /** -1 if no exit was seen. */
  exitCode: z.number(),
  durationSeconds: z.number(),
  output: z.string(),
  error: z.string(),
  /** `present` says whether the program reported any of it. */
  usage: usageSchema.omit({ turns: true }).extend({ costUsd: z.number(), present: z.boolean() }),
});
export type Envelope = z.infer<typeof envelopeSchema>;

/** A round of the process, which the runner has had recorded. With no `envelope`, nothing ran. */
export const reviewSchema = z.object({ envelope: envelopeSchema.optional(), result: processResultSchema });
export type Review = z.infer<typeof reviewSchema>;
/** In characters: what an agent may add to our prompt. */
export const LONGEST_CONTEXT = 20_000;

export const roundSchema = z.object({
  critic: criticSchema,
  prompt: z.string(),
  root: z.string(),
  cwd: z.string(),
  workItem: z.string(),
  specDir: z.string(),
});
export type Round = z.infer<typeof roundSchema>;

/** Where a critic runs. */
export interface Venue {
  isConfined: boolean;
  /** A private folder that the critic can read. */
  folder: string;
  /** Undefined when there is no such program. */
  run(args: readonly string[], stdin: string | undefined): Promise<Ran | undefined>;
}

/** A critic gives an opinion. It must not be able to act as the agent or the operator. */
const OUR_SECRET = /^THE_LOOP_.*(TOKEN|SECRET|KEY)$/;
const MAX_OUTPUT_MIB = 64;

/** One round, as a child of this process. */
export async function runCritic(round: Round, env: NodeJS.ProcessEnv, signal?: AbortSignal): Promise<Envelope> {
  const { critic, root, cwd } = round;
  const program = findProgram(critic, root, env);
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => !OUR_SECRET.test(name)));
  const run: Venue['run'] = async (args, input) =>
    program === undefined
      ? undefined
      : runInGroup({
          ...{ argv: [program, ...args], cwd, input, env: { ...inherited, PWD: cwd, ...critic.env } },
          ...{
            timeoutMs: critic.timeoutSeconds * 1000,
            signal,
            maxBuffer: MAX_OUTPUT_MIB * 2 ** 20,
            leavesNothing: true,
          },
        });
  const folder = await mkdtemp(join(tmpdir(), 'the-loop-critic-'));
  return runCriticIn({ isConfined: false, folder, run }, round).finally(() =>
    rm(folder, { recursive: true, force: true }),
  );
}

/** Whatever goes wrong with the critic is in the envelope. */
export async function runCriticIn(venue: Venue, { critic, prompt, cwd, workItem, specDir }: Round): Promise<Envelope> {
  const startedAt = Date.now();
  const oneShot = (await builtInOf(critic)?.loadOneShot?.())?.oneShot ?? ownCommand(critic);
  const question = { prompt, promptFile: await savePrompt(venue.folder, prompt), model: critic.model, cwd };
  const extraArgs = fillPlaceholders(critic.args, { ...question, workItem, specDir });
  const { args, stdin } = oneShot.invoke({ ...question, extraArgs, isConfined: venue.isConfined });
  const ran = await venue.run(args, stdin);
  const answer = oneShot.read(ran?.stdout ?? '');
  const end = { exitCode: ran?.code ?? -1, durationSeconds: (Date.now() - startedAt) / 1000 };
  return { ...envelopeOf(critic, answer, failureOf(critic, ran, answer)), ...end };
}

/** For a critic that gave no answer at all. */
export function unavailable(critic: Critic, error: string): Envelope {
  return envelopeOf(critic, { output: '', usage: undefined }, error);
}

function envelopeOf(critic: Critic, answer: Answer, error: string | undefined): Envelope {
  const { turns: _, costUsd = 0, ...tokens } = answer.usage ?? NO_USAGE;
  const { name, harness, model } = critic;
  return {
    critic: name,
    harness,
    model,
    attribution: `[${harness || name}/${model || 'default'}]`,
    ok: error === undefined,
    exitCode: -1,
    durationSeconds: 0,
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
