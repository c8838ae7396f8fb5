import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Command } from 'commander';
import { loadConfig } from '../../../../libs/config/load-config.ts';
import { expandHome, homeOf } from '../../../../libs/config/paths.ts';
import type { Config } from '../../../../libs/config/schema.ts';
import { storedSecretVariables, webhookSecret } from '../../../../libs/config/secrets.ts';
import { webhookAddress } from '../../../../libs/config/sections/webhooks.ts';
import { peopleOn } from '../../../../libs/config/settings.ts';
import { acceptanceOf, configIn } from '../../../../libs/config/trust.ts';
import { loadGuidedSetup } from '../../../../libs/platform/load-setup.ts';
import { DEFAULT_PLATFORM } from '../../../../libs/platform/registry.ts';
import { type FoundToken, sharedAccount } from '../../../../libs/platform/setup.ts';
import { findRepoRoot } from '../../../../libs/repo-config/repo-config.ts';
import { HARNESS_CONFIG_PATH } from '../../../../libs/repo-config/schema.ts';
import starter from '../../../../libs/repo-config/starter.yaml?raw';
import { ensureSecretFile, writeSecretFile } from '../../../../libs/runtime/secret-file.ts';
import { statePaths } from '../../../../libs/runtime/state-paths.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { shellWord } from '../../../../libs/text/escape.ts';
import { CliError } from '../../cli-error.ts';
import { readConfig } from '../../read-config.ts';
import { configPathOf } from '../options.ts';
import { addRepository } from './add-repository.ts';
import { finishSetup, gatherAnswers, type InitOptions, ownerOf, writeConfig } from './answers.ts';

export async function init(options: InitOptions, command: Command): Promise<void> {
  if (options.tokenOnly) return renewToken(readConfig(command).config);
  const file = configToWrite(command);
  if (existsSync(file) && !options.force) return addRepository(file, options);
  const answers = await gatherAnswers(options);

  await writeConfig(file, answers);
  console.log(
    `wrote ${file}: ${answers.agent} works on ${answers.repositories.join(', ')} for ${answers.users.join(', ')}`,
  );
  const { config } = loadConfig({ path: file, env: process.env, cwd: process.cwd() });
  if (answers.token) storeToken(config, answers.token);
  if (answers.webhook) storeWebhookSecret(config);
  await finishSetup(config, answers);

  const program = configPathOf(command) ? `the-loop --config ${shellWord(file)}` : 'the-loop';
  console.log(`\nNext: run \`${program} doctor\`, then \`${program} start\`.`);
  console.log(`Then label an issue "${answers.label}" and comment \`${config.routing.control.keywords.start}\` on it.`);
}

/** The file that the other commands will read. */
function configToWrite(command: Command): string {
  const home = homeOf(process.env);
  const named = configPathOf(command) ?? (process.env.THE_LOOP_CLI_CONFIG || undefined);
  if (named === '') throw new CliError(2, '--config needs the path of a file, but is empty');
  if (named) return resolve(expandHome(named, home));
  const here = configIn(process.cwd());
  return existsSync(here) && acceptanceOf(here, process.env) ? here : configIn(home);
}

function storeWebhookSecret(config: Config): void {
  const paths = statePaths(config.state.root);
  const webhook = DEFAULT_PLATFORM.webhook(config);
  const given = webhookSecret(webhook, process.env);
  if (given) writeSecretFile(paths.webhookSecret, given);
  else ensureSecretFile(paths.webhookSecret);
  const { host, port } = webhookAddress(config);
  const url = `http://${host}:${port}${webhook.path}`;
  console.log(`add a webhook on ${DEFAULT_PLATFORM.title} (application/json) that reaches ${url}`);
  console.log(`its secret is in ${paths.webhookSecret}`);
}

async function renewToken(config: Config): Promise<void> {
  const setup = await loadGuidedSetup();
  const token = await setup.findToken(config);
  if (!token) {
    const fix = `export ${storedSecretVariables(config).platformToken[0]}, or run \`${setup.signInCommand}\``;
    throw new CliError(1, `no ${DEFAULT_PLATFORM.title} token was found: ${fix}`);
  }
  const warnings: string[] = [];
  const owner = await ownerOf(setup.account(config, token.value), token, warnings);
  const shared = owner && sharedAccount(owner, peopleOn(config, DEFAULT_PLATFORM.name));
  if (shared) warnings.push(`${shared.problem}; ${shared.fix}`);
  storeToken(config, token);
  for (const warning of warnings) console.error(`note: ${warning}`);
  console.log('Next: run `the-loop restart`.');
}

function storeToken(config: Config, { value, source }: FoundToken): void {
  const file = statePaths(config.state.root).platformToken;
  writeSecretFile(file, value);
  console.log(`stored the ${DEFAULT_PLATFORM.title} token from ${source} in ${file}`);
}

/** Adds the repo config to the repository around the working directory. An existing one is never replaced. */
export async function initRepo(): Promise<void> {
  const file = join(findRepoRoot(process.cwd()), HARNESS_CONFIG_PATH);
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, starter, { flag: 'wx' });
    console.log(`Wrote ${file}.\nOnce it is on the default branch, new work items here walk the spec process.`);
  } catch (error) {
    const { code, path } = error as NodeJS.ErrnoException;
    if (code !== 'EEXIST' || path !== file) throw new CliError(1, `cannot write ${file}: ${errorText(error)}`);
    console.log(`${file} already exists, and was left alone.`);
  }
}
