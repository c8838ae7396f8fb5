import { mkdir, realpath, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { periodSeconds } from '../../../../libs/config/field-types.ts';
import { type Critic, listCritics } from '../../../../libs/critics/critic.ts';
import { runCritic } from '../../../../libs/critics/run-critic.ts';
import type { RepoConfig } from '../../../../libs/repo-config/repo-config.ts';
import { errorText } from '../../../../libs/runtime/error-text.ts';
import { CliError } from '../../cli-error.ts';
import { readText } from '../../read-text.ts';
import { reportRound } from './report-round.ts';
import { isFolder, openRepository } from './repository.ts';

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
  const envelope = await runCritic(
    { ...critic, timeoutSeconds },
    { prompt, root, cwd: await realpath(cwd), workItem, specDir, env: process.env, signal: interrupt.signal },
  );
  const json = JSON.stringify(envelope, null, 2);
  console.log(json);
  if (!interrupt.signal.aborted) await reportRound(critic, envelope);
  if (options.outputFile !== undefined) await save(options.outputFile, json);
  if (!envelope.ok) throw new CliError(1, `critic ${name} is unavailable: ${envelope.error}`);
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
