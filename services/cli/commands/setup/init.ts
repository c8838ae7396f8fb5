import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Command } from 'commander';
import writeFileAtomic from 'write-file-atomic';
import { findConfigFile } from '../../../../libs/config/find-config-file.ts';
import { loadConfig } from '../../../../libs/config/load-config.ts';
import { expandHome } from '../../../../libs/config/resolve-paths.ts';
import type { Config } from '../../../../libs/config/schema.ts';
import { webhookSecret } from '../../../../libs/config/secrets.ts';
import { ensureSecretFile, writeSecretFile } from '../../../../libs/runtime/secret-file.ts';
import { statePaths } from '../../../../libs/runtime/state-paths.ts';
import { shellWord } from '../../../../libs/text/shell-word.ts';
import { CliError } from '../../cli-error.ts';
import { readConfig } from '../../read-config.ts';
import { configPathOf } from '../options.ts';
import { type Answers, gatherAnswers, type InitOptions, loginOf } from './answers.ts';
import { configText } from './config-text.ts';
import { createLabels } from './create-labels.ts';
import { type FoundToken, findToken } from './detect.ts';

export async function init(options: InitOptions, command: Command): Promise<void> {
  if (options.tokenOnly) return renewToken(readConfig(command).config);
  const file = configToWrite(command);
  if (existsSync(file) && !options.force)
    throw new CliError(1, `${file} exists already. Edit it, or replace it with --force.`);
  const answers = await gatherAnswers(options);

  mkdirSync(dirname(file), { recursive: true });
  await writeFileAtomic(file, configText(answers));
  console.log(
    `wrote ${file}: ${answers.agent} works on ${answers.repositories.join(', ')} for ${answers.users.join(', ')}`,
  );
  const { config } = loadConfig({ path: file, env: process.env, cwd: process.cwd() });
  storeSecrets(config, answers);
  await createLabels(answers);
  for (const warning of answers.warnings) console.error(`note: ${warning}`);

  const program = configPathOf(command) ? `the-loop --config ${shellWord(file)}` : 'the-loop';
  console.log(`\nNext: run \`${program} doctor\`, then \`${program} start\`.`);
  console.log(`Then label an issue "${answers.label}" and comment \`${config.routing.control.keywords.start}\` on it.`);
}

/** The file that the other commands will read. */
function configToWrite(command: Command): string {
  const home = process.env.HOME || homedir();
  const named = configPathOf(command) ?? (process.env.THE_LOOP_CLI_CONFIG || undefined);
  if (named === '') throw new CliError(2, '--config needs the path of a file, but is empty');
  if (named) return resolve(expandHome(named, home));
  return findConfigFile({ env: {}, cwd: process.cwd() }, home) ?? join(home, '.the-loop', 'cli-config.yaml');
}

function storeSecrets(config: Config, { token, ingress }: Answers): void {
  const paths = statePaths(config.state.root);
  if (token) storeToken(config, token);
  if (ingress !== 'webhook') return;
  const given = webhookSecret(config, process.env);
  if (given) writeSecretFile(paths.webhookSecret, given);
  else ensureSecretFile(paths.webhookSecret);
  const { host, port, path } = config.webhooks.ghWebhook;
  console.log(`add a webhook on GitHub (application/json) that reaches http://${host}:${port}${path}`);
  console.log(`its secret is in ${paths.webhookSecret}`);
}

async function renewToken(config: Config): Promise<void> {
  const { tokenEnv, baseUrl } = config.integrations.github.api;
  const token = await findToken(tokenEnv, baseUrl);
  if (!token) throw new CliError(1, `no GitHub token was found: export ${tokenEnv[0]}, or run \`gh auth login\``);
  const warnings: string[] = [];
  await loginOf(token, baseUrl, warnings);
  storeToken(config, token);
  for (const warning of warnings) console.error(`note: ${warning}`);
  console.log('Next: run `the-loop restart`.');
}

function storeToken(config: Config, { value, source }: FoundToken): void {
  const file = statePaths(config.state.root).githubToken;
  writeSecretFile(file, value);
  console.log(`stored the GitHub token from ${source} in ${file}`);
}
