import { once } from 'node:events';
import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { type IncomingMessage, request } from 'node:http';
import { dirname, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { periodSeconds } from '../../../../libs/config/field-types.ts';
import { type Critic, listCritics } from '../../../../libs/critics/critic.ts';
import {
  type Envelope,
  envelopeSchema,
  findProgram,
  LONGEST_CONTEXT,
  programOf,
  type Review,
  type Round,
  reviewSchema,
  runCritic,
  unavailable,
} from '../../../../libs/critics/run-critic.ts';
import type { RepoConfig } from '../../../../libs/repo-config/repo-config.ts';
import { HARNESS_CONFIG_PATH } from '../../../../libs/repo-config/schema.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { type ApiClient, apiClient, UnreachableError } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { readText } from '../../input.ts';
import { printJson, printTable } from '../../output/print.ts';
import { isFolder, openRepository } from './repository.ts';

export function showCritics(options: { root?: string; format: string }): void {
  const { root, config } = openRepository(options.root);
  const rows = listCritics(config).map((entry) => ({
    name: entry.name,
    harness: entry.harness,
    model: entry.model,
    binary: 'critic' in entry ? programOf(entry.critic) : '',
    available: 'critic' in entry && findProgram(entry.critic, root, process.env) !== undefined,
    enabled: entry.enabled,
    error: 'error' in entry ? entry.error : '',
  }));
  if (options.format === 'json') printJson(rows);
  else if (rows.length === 0) console.log(`No critics. Add them under reviews.critics in ${HARNESS_CONFIG_PATH}.`);
  else {
    printTable([
      [
        'Critic',
        'Harness',
        'Model',
        'Executable',
        'Available',
        'Enabled',
        rows.some((row) => row.error) ? 'Error' : '',
      ],
      ...rows.map(({ name, harness, model, binary, available, enabled, error }) => [
        ...[name, harness, model, binary].map((cell) => cell || '-'),
        ...[available, enabled].map((flag) => (flag ? 'yes' : 'no')),
        error,
      ]),
    ]);
  }
}

type Options = Partial<
  Record<'prompt' | 'promptFile' | 'root' | 'cwd' | 'workItem' | 'specDir' | 'timeout' | 'outputFile', string>
>;

export async function runNamedCritic(name: string, options: Options): Promise<void> {
  const { THE_LOOP_SESSION_TOKEN: token, THE_LOOP_API_URL: url } = process.env;
  const api = token && url ? apiClient(url, token) : undefined;
  const readPrompt = (): Promise<string> => readText('prompt', options.prompt, options.promptFile);
  // Outside a session, a wrong name is told before any wait for the prompt.
  const prompt = api && (await readPrompt());
  const round = api && (await askForRound(api, name, prompt ?? ''));
  const envelope =
    round?.envelope ?? (await runOwn(name, options, prompt === undefined ? readPrompt : async () => prompt));
  const json = JSON.stringify(envelope, null, 2);
  console.log(json);
  if (round) {
    const { status, reason, messages } = round.result;
    console.error(
      [status === 'refused' ? 'This round does not count' : `The round is recorded as ${reason}`, ...messages].join(
        '\n',
      ),
    );
  } else if (api) {
    console.error('This is no round of the process.');
    await reportUsage(api, envelope);
  }
  if (options.outputFile !== undefined) await save(options.outputFile, json);
  if (!envelope.ok) throw new CliError(1, `critic ${name} is unavailable: ${envelope.error}`);
}

/** How long a round is waited for, and a stack that has gone away in the middle of one. */
const [ROUND_PATIENCE_MS, OUTAGE_PATIENCE_MS] = [4 * 3_600_000, 120_000];

/** At a critic's step the runner does the round, and the prompt is only added to its own. Undefined at any other time. */
async function askForRound(api: ApiClient, critic: string, prompt: string): Promise<Required<Review> | undefined> {
  const body = { critic, context: prompt.slice(0, LONGEST_CONTEXT) };
  const { id } = await api
    .post('/graph/review', body, z.object({ id: z.string().optional() }))
    .catch((error: unknown) => {
      if (!(error instanceof UnreachableError)) throw error;
      return { id: undefined };
    });
  if (!id) return undefined;
  if (prompt.length > LONGEST_CONTEXT)
    console.error(`The critic gets the diff from us, and only the first ${LONGEST_CONTEXT} characters of the prompt.`);
  const askedAt = Date.now();
  for (let heardAt = askedAt; Date.now() - askedAt < ROUND_PATIENCE_MS && Date.now() - heardAt < OUTAGE_PATIENCE_MS; ) {
    const answer = await api
      .get('/graph/review', { id }, z.object({ review: reviewSchema.optional() }))
      .catch(() => sleep(1000));
    if (answer) heardAt = Date.now();
    if (!answer?.review) continue;
    const { envelope, result } = answer.review;
    if (!envelope) throw new CliError(result.reason === 'unknown-critic' ? 2 : 1, result.messages.join('\n'));
    return { envelope, result };
  }
  throw new CliError(1, 'the round has not ended; it stays queued, and `the-loop graph status` shows its effect');
}

/** This repository's own entry, with the prompt as it is. */
async function runOwn(name: string, options: Options, readPrompt: () => Promise<string>): Promise<Envelope> {
  const { root, config } = openRepository(options.root);
  const critic = findCritic(config, name);
  const timeoutSeconds = periodSeconds.safeParse(Number(options.timeout ?? critic.timeoutSeconds)).data;
  if (!timeoutSeconds) throw new CliError(2, `--timeout must be a positive number of seconds, not ${options.timeout}`);
  const cwd = options.cwd === undefined ? resolve(root, critic.cwd) : resolve(options.cwd);
  if (!isFolder(cwd)) throw new CliError(2, `the critic cannot run in ${cwd}: it is not a folder`);
  const prompt = await readPrompt();
  const { workItem = '' } = options;
  const specDir = options.specDir ?? resolve(root, config.settings.workflow.specDir, workItem);

  // The critic has its own process group, which a signal to ours would not reach.
  const interrupt = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => interrupt.abort());
  const round = { critic: { ...critic, timeoutSeconds }, prompt, root, cwd: await realpath(cwd), workItem, specDir };
  const gateway = process.env.THE_LOOP_GATEWAY_URL;
  return gateway ? askRunner(gateway, round, interrupt.signal) : runCritic(round, process.env, interrupt.signal);
}

/** From a sandbox, whose critic gets one of its own. */
async function askRunner(gateway: string, round: Round, signal: AbortSignal): Promise<Envelope> {
  try {
    const asking = request(`${gateway}/critic`, { method: 'POST', signal, agent: false }).end(JSON.stringify(round));
    const [answer] = (await once(
      asking.on('error', () => {}),
      'response',
    )) as [IncomingMessage];
    const body = await text(answer);
    if (answer.statusCode !== 200) throw new Error(body.replace(/^the-loop: /, '').trim());
    return envelopeSchema.parse(JSON.parse(body));
  } catch (error) {
    return unavailable(round.critic, signal.aborted ? 'was interrupted' : `could not be run: ${errorText(error)}`);
  }
}

async function save(file: string, json: string): Promise<void> {
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, `${json}\n`);
  } catch (error) {
    throw new CliError(1, `cannot write ${file}: ${errorText(error)}`);
  }
}

function findCritic(config: RepoConfig, name: string): Critic {
  const entries = listCritics(config);
  const entry = entries.find((candidate) => candidate.name === name);
  if (!entry) {
    const names = entries.map((other) => other.name).filter(Boolean);
    throw new CliError(2, `no critic is named ${name}; this repository has ${names.join(', ') || 'none'}`);
  }
  if ('error' in entry) throw new CliError(2, `critic ${name} is invalid: ${entry.error}`);
  if (!entry.enabled) throw new CliError(2, `critic ${name} is disabled`);
  return entry.critic;
}

/** Stdout and the exit code stay the critic's. */
async function reportUsage(api: ApiClient, { usage }: Envelope): Promise<void> {
  if (!usage.present) return;
  await api
    .post('/graph/critic-usage', { usage: { ...usage, costUsd: usage.costUsd || undefined } }, z.unknown())
    .catch((error: unknown) => console.error(`Its usage was not counted: ${errorText(error)}`));
}
