import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Command } from 'commander';
import { homeOf } from '../../../../libs/config/home.ts';
import { loadConfig } from '../../../../libs/config/load-config.ts';
import { expandHome } from '../../../../libs/config/paths.ts';
import type { Config } from '../../../../libs/config/schema.ts';
import { webhookSecret } from '../../../../libs/config/secrets.ts';
import { webhookAddress } from '../../../../libs/config/sections/webhooks.ts';
import { peopleOn } from '../../../../libs/config/settings.ts';
import { acceptanceOf, configIn } from '../../../../libs/config/trust.ts';
import { loadSetup } from '../../../../libs/platform/load-setup.ts';
import { platformsInUse } from '../../../../libs/platform/registry.ts';
import { type FoundToken, sharedAccount } from '../../../../libs/platform/setup.ts';
import type { Platform } from '../../../../libs/platform/types.ts';
import { findRepoRoot } from '../../../../libs/repo-config/repo-config.ts';
import { HARNESS_CONFIG_PATH } from '../../../../libs/repo-config/schema.ts';
import starter from '../../../../libs/repo-config/starter.yaml?raw';
import { ensureSecretFile, writeSecretFile } from '../../../../libs/runtime/secret-file.ts';
import { storedSecretFile } from '../../../../libs/runtime/stored-secrets.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { shellWord } from '../../../../libs/text/escape.ts';
import { CliError } from '../../cli-error.ts';
import { readConfig } from '../../read-config.ts';
import { configPathOf } from '../options.ts';
import { addRepository } from './add-repository.ts';
import { finishSetup, gatherAnswers, type InitOptions, ownerOf, storeToken, writeConfig } from './answers.ts';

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
  if (answers.token) storeToken(config, answers.platform, answers.token);
  if (answers.webhook) storeWebhookSecret(config, answers.platform);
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

function storeWebhookSecret(config: Config, platform: Platform): void {
  const file = storedSecretFile(config, platform.name, 'webhookSecret');
  const webhook = platform.webhook(config);
  const given = webhookSecret(webhook, process.env);
  if (given) writeSecretFile(file, given);
  else ensureSecretFile(file);
  const { host, port } = webhookAddress(config);
  const url = `http://${host}:${port}${webhook.path}`;
  console.log(`add a webhook on ${platform.title} (application/json, all events) that reaches ${url}`);
  console.log(`its secret is in ${file}`);
}

/** Of each platform in use for which one is found. */
async function renewToken(config: Config): Promise<void> {
  const [warnings, missing]: [string[], string[]] = [[], []];
  const found = new Map<Platform, FoundToken>();
  for (const platform of platformsInUse(config)) {
    const setup = await loadSetup(platform);
    const token = await setup.findToken(config);
    if (!token) {
      missing.push(`no ${platform.title} token was found: ${setup.signInAdvice}`);
      continue;
    }
    const owner = await ownerOf(setup.account(config, token.value), token, warnings);
    const shared = owner && sharedAccount(owner, peopleOn(config, platform.name));
    if (shared) warnings.push(`${shared.problem}; ${shared.fix}`);
    found.set(platform, token);
  }
  if (found.size === 0) throw new CliError(1, missing.join('; '));
  for (const [platform, token] of found) storeToken(config, platform, token);
  for (const warning of [...warnings, ...missing]) console.error(`note: ${warning}`);
  console.log('Next: run `the-loop restart`.');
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
