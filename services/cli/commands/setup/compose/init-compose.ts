import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Command } from 'commander';
import writeFileAtomic from 'write-file-atomic';
import { homeOf } from '../../../../../libs/config/home.ts';
import { expandHome } from '../../../../../libs/config/paths.ts';
import type { Config } from '../../../../../libs/config/schema.ts';
import { webhookSecret } from '../../../../../libs/config/secrets.ts';
import { webhookAddress } from '../../../../../libs/config/sections/webhooks.ts';
import { acceptConfig, isTracked, trustIn, wordDistrust } from '../../../../../libs/config/trust.ts';
import { hostPaths } from '../../../../../libs/machine/host-paths.ts';
import { loadSetup } from '../../../../../libs/platform/load-setup.ts';
import { platformsInUse } from '../../../../../libs/platform/registry.ts';
import { adminUrl, leavePointer } from '../../../../../libs/runtime/installation.ts';
import { newSecret, readSecretFile, writeSecretFile } from '../../../../../libs/runtime/secret-file.ts';
import { makePrivateFolder, statePaths } from '../../../../../libs/runtime/state-paths.ts';
import { withStoredSecrets } from '../../../../../libs/runtime/stored-secrets.ts';
import { CliError } from '../../../cli-error.ts';
import { configPathOf } from '../../options.ts';
import { type Answers, finishSetup, gatherAnswers, type InitOptions } from '../answers.ts';
import { startHostTmux, tmuxUnit } from './host-tmux.ts';
import { agentMounts, isInside, mountedFolders, pollerFolder } from './layout.ts';
import { noteComposeStack, readEnvFile } from './stack.ts';
import { readUsableConfig, updateEnvFile, writeComposeConfig } from './write-files.ts';

/** Makes `docker compose up` work in this folder. Run again, it keeps the config and the secrets and renews the rest. */
export async function initCompose(command: Command): Promise<void> {
  if (process.platform !== 'linux')
    throw new CliError(2, 'the compose stack needs a Linux host; here, use `the-loop init` and `the-loop start`');
  if (!existsSync('docker-compose.yml'))
    throw new CliError(2, 'run this in a clone of the-loop, beside its docker-compose.yml');
  const home = homeOf(process.env);
  const envFile = resolve('.env');
  const kept = readEnvFile(envFile);
  const named = configPathOf(command) || kept.THE_LOOP_CONFIG_FILE || '.the-loop/cli-config.yaml';
  const file = resolve(expandHome(named, home));
  const stack = createHash('sha256').update(`${process.getuid?.()} ${envFile}`).digest('hex').slice(0, 8);
  const project = kept.COMPOSE_PROJECT_NAME || `the-loop-${stack}`;

  const options = command.opts<InitOptions>();
  const answers = existsSync(file) && !options.force ? undefined : await gatherAnswers(options);
  if (answers) await writeComposeConfig(file, answers, join(home, '.local', 'state', project), kept);
  else if (!configPathOf(command)) keepOwnConfig(file, kept);
  console.log(answers ? `wrote ${file}` : `kept ${file}; --force replaces it`);
  const config = await readUsableConfig(file);
  const socket = config.routing.tmux.socket as string;
  const paths = statePaths(config.state.root);

  const folders = await mountedFolders(config, file, socket, home);
  for (const folder of [paths.run, paths.sessions, hostPaths(config.state.root).folder]) makePrivateFolder(folder);
  for (const folder of Object.values(folders)) mkdirSync(folder, { recursive: true, mode: 0o700 });
  // After `the-loop start`, the stack's empty Redis must not run old starts again.
  const marker = join(paths.run, 'has-run');
  if (existsSync(marker)) cpSync(marker, join(pollerFolder(config.state.root), 'has-run'));
  const adminToken = kept.THE_LOOP_ADMIN_TOKEN || readSecretFile(paths.adminToken) || newSecret();
  const webhook = webhookAddress(config);
  await updateEnvFile(envFile, {
    COMPOSE_PROJECT_NAME: project,
    THE_LOOP_USER: `${process.getuid?.()}:${process.getgid?.()}`,
    THE_LOOP_HOME: home,
    THE_LOOP_CONFIG_FILE: file,
    ...(await agentMounts(config, home)).variables,
    THE_LOOP_STATE_ROOT: config.state.root,
    ...folders,
    THE_LOOP_ADMIN_PORT: config.service.port,
    THE_LOOP_WEBHOOK_HOST: webhook.host === 'localhost' ? '127.0.0.1' : webhook.host,
    THE_LOOP_WEBHOOK_PORT: webhook.port,
    THE_LOOP_ADMIN_TOKEN: adminToken,
    THE_LOOP_REDIS_PASSWORD: kept.THE_LOOP_REDIS_PASSWORD || newSecret(),
    ...(await platformSecrets(config, kept, answers)),
  });
  // Where the CLI looks for them, which the containers cannot write.
  writeSecretFile(paths.adminToken, adminToken);
  noteComposeStack(config, envFile);
  leavePointer({ config, file }, process.env);
  console.log(`wrote ${envFile}`);

  await startHostTmux(config, socket);
  const unit = join(config.state.root, `${project}-tmux.service`);
  await writeFileAtomic(unit, tmuxUnit(hostPaths(config.state.root).startTmux, process.env.PATH ?? ''));
  console.log(`the agents' tmux server is running on ${socket}`);
  if (answers) await finishSetup(config, answers);
  if (isInside(dirname(file), config.state.root))
    console.error(`note: every container can read ${dirname(file)}, and state.root in it; move state.root elsewhere`);

  console.log(`\nNext: run \`docker compose up -d --wait\`. The console is then at ${adminUrl(config)}.`);
  console.log(`The command is then at ${join(paths.bin, 'the-loop')}.`);
  for (const platform of platformsInUse(config)) {
    const { enabled, path } = platform.webhook(config);
    const url = `http://${webhook.host}:${webhook.port}${path}`;
    if (enabled) console.log(`Send ${platform.title}'s webhook to ${url}; .env has its secret.`);
  }
  console.log(`To come back after a reboot: loginctl enable-linger && systemctl --user enable --now ${unit}`);
}

/** An earlier run, which wrote `.env`, has made or accepted the file that it names. */
function keepOwnConfig(file: string, kept: NodeJS.Dict<string>): void {
  const trust = trustIn(file, process.env);
  if (trust === 'trusted') return;
  const isOwn = kept.THE_LOOP_CONFIG_FILE === file && !isTracked(resolve('.env')) && !isTracked(file);
  if (!isOwn) throw new CliError(2, wordDistrust(file, trust));
  acceptConfig(file, process.env, 'made');
}

/** What `.env` has is kept, unless a token has just been found for a new config. */
async function platformSecrets(
  config: Config,
  kept: NodeJS.Dict<string>,
  answers: Answers | undefined,
): Promise<Record<string, string>> {
  const known = withStoredSecrets(config, process.env);
  const secrets: Record<string, string> = {};
  for (const platform of platformsInUse(config)) {
    const webhook = platform.webhook(config);
    const { tokenVariable, token } = await loadSetup(platform);
    secrets[webhook.secretEnv] = webhookSecret(webhook, kept) ?? webhookSecret(webhook, known) ?? newSecret();
    secrets[tokenVariable] = kept[tokenVariable] || token(config, known) || '';
  }
  return answers?.token ? { ...secrets, [answers.setup.tokenVariable]: answers.token.value } : secrets;
}
