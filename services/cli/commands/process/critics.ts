import { once } from 'node:events';
import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { type IncomingMessage, request } from 'node:http';
import { dirname, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { periodSeconds } from '../../../../libs/config/field-types.ts';
import { type Critic, digestOf, listCritics } from '../../../../libs/critics/critic.ts';
import {
  type Envelope,
  envelopeSchema,
  findProgram,
  programOf,
  type Round,
  runCritic,
  unavailable,
} from '../../../../libs/critics/run-critic.ts';
import { processResultSchema } from '../../../../libs/domain/process/requests.ts';
import type { RepoConfig } from '../../../../libs/repo-config/repo-config.ts';
import { HARNESS_CONFIG_PATH } from '../../../../libs/repo-config/schema.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { apiClient } from '../../api-client.ts';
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
  const { root, config } = openRepository(options.root);
  const critic = findCritic(config, name);
  const timeoutSeconds = periodSeconds.safeParse(Number(options.timeout ?? critic.timeoutSeconds)).data;
  if (!timeoutSeconds) throw new CliError(2, `--timeout must be a positive number of seconds, not ${options.timeout}`);
  const cwd = options.cwd === undefined ? resolve(root, critic.cwd) : resolve(options.cwd);
  if (!isFolder(cwd)) throw new CliError(2, `the critic cannot run in ${cwd}: it is not a folder`);
  const prompt = await readText('prompt', options.prompt, options.promptFile);
  const { workItem = '' } = options;
  const specDir = options.specDir ?? resolve(root, config.settings.workflow.specDir, workItem);

  // The critic has its own process group, which a signal to ours would not reach.
  const interrupt = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => interrupt.abort());
  const round = { critic: { ...critic, timeoutSeconds }, prompt, root, cwd: await realpath(cwd), workItem, specDir };
  const gateway = process.env.THE_LOOP_GATEWAY_URL;
  const envelope = await (gateway
    ? askRunner(gateway, round, interrupt.signal)
    : runCritic(round, process.env, interrupt.signal));
  const json = JSON.stringify(envelope, null, 2);
  console.log(json);
  if (!interrupt.signal.aborted) await reportRound(critic, envelope);
  if (options.outputFile !== undefined) await save(options.outputFile, json);
  if (!envelope.ok) throw new CliError(1, `critic ${name} is unavailable: ${envelope.error}`);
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

/** Keeps the request under the API's limit. A verdict is at the end, so the middle goes. */
const KEPT_AT_EACH_END = 75_000;

/** Inside a session, tells the stack of a round and what it used. Stdout and the exit code stay the critic's. */
async function reportRound(critic: Critic, { attribution, ok, output: whole, usage }: Envelope): Promise<void> {
  const { THE_LOOP_SESSION_TOKEN: token, THE_LOOP_API_URL: url } = process.env;
  if (!token || !url) return;
  const isLong = whole.length > 2 * KEPT_AT_EACH_END;
  const output = isLong ? `${whole.slice(0, KEPT_AT_EACH_END)}\n${whole.slice(-KEPT_AT_EACH_END)}` : whole;
  const round = { critic: critic.name, digest: digestOf(critic), attribution, ok, output };
  const body = { round, usage: { ...usage, costUsd: usage.costUsd || undefined } };
  try {
    const { status, reason, messages } = await apiClient(url, token).post(
      '/graph/critic-round',
      body,
      processResultSchema,
    );
    if (status === 'ignored') return;
    const verdict = status === 'refused' ? 'This round does not count' : `The round is recorded as ${reason}`;
    console.error([verdict, ...messages].join(': '));
  } catch (error) {
    console.error(`The round was not recorded: ${errorText(error)}`);
  }
}
