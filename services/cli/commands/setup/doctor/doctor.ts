import type { Command } from 'commander';
import { ConfigError } from '../../../../../libs/config/config-error.ts';
import type { LoadedConfig } from '../../../../../libs/config/load-config.ts';
import type { Config } from '../../../../../libs/config/schema.ts';
import { FALLBACK_AUTHOR } from '../../../../../libs/domain/checkout.ts';
import { type Finding, failed, passed, warned } from '../../../../../libs/domain/finding.ts';
import { runProgram } from '../../../../../libs/machine/programs.ts';
import { loadSetup } from '../../../../../libs/platform/load-setup.ts';
import { platformsInUse } from '../../../../../libs/platform/registry.ts';
import { withStoredSecrets } from '../../../../../libs/runtime/stored-secrets.ts';
import { printJson, printTable } from '../../../output/print.ts';
import { readConfig } from '../../../read-config.ts';
import { configGaps, webhooksWithoutSecret } from '../../lifecycle/config-gaps.ts';
import { findComposeStack } from '../compose/stack.ts';
import { checkAgents } from './check-agents.ts';
import { checkSandbox, checkTmux } from './check-machine.ts';
import { checkStorage } from './check-storage.ts';

/** Only looks, and needs no service to be running. */
export async function doctor({ format }: { format: string }, command: Command): Promise<void> {
  const checks = await examine(command);
  const failures = checks.filter(({ status }) => status === 'failed').length;
  process.exitCode = failures > 0 ? 1 : 0;
  if (format === 'json') return printJson({ ok: failures === 0, checks });
  printTable(
    checks.flatMap((finding) => [
      [finding.status, finding.check, finding.detail],
      ...(finding.status === 'ok' ? [] : [['', '', `fix: ${finding.fix}`]]),
    ]),
  );
  console.log(failures > 0 ? `\n${failures} ${failures === 1 ? 'check' : 'checks'} failed` : '\nno check failed');
}

async function examine(command: Command): Promise<Finding[]> {
  let loaded: LoadedConfig;
  try {
    loaded = readConfig(command);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.problems.map((problem) =>
      failed('config', problem, 'correct that; the other checks need a valid config'),
    );
  }
  const { config } = loaded;
  const stack = await findComposeStack(config);
  const env = withStoredSecrets(config, { ...process.env, ...stack?.variables });
  const others = [
    checkStorage(config, stack),
    checkTmux(config),
    checkSandbox(loaded),
    checkGit(config),
    checkAgents(config),
    ...platformsInUse(config).map(async (platform) => (await loadSetup(platform)).examine(config, env)),
  ];
  return [...checkConfig(loaded, env), ...(await Promise.all(others)).flat()];
}

function checkConfig({ config, file, notes }: LoadedConfig, env: NodeJS.ProcessEnv): Finding[] {
  if (!file) return [failed('config', 'there is no config file', 'run `the-loop init`, or name one with --config')];
  return [
    passed('config', file),
    ...notes.map((note) => warned('config', note, 'remove or change that line')),
    ...configGaps(config).map(({ problem, fix }) => failed('config', problem, fix)),
    ...webhooksWithoutSecret(config, env).map(({ secretEnv }) =>
      failed('config', 'the webhook has no secret', `export ${secretEnv}`),
    ),
  ];
}

async function checkGit({ routing }: Config): Promise<Finding[]> {
  const git = routing.workspace.gitBinary;
  const { output, error } = await runProgram(git, ['--version']);
  if (output === undefined) return [failed('git', error, 'install git, or name it in routing.workspace.gitBinary')];
  // Outside any repository, since a new checkout has no settings of its own.
  const identity = await runProgram(git, ['var', 'GIT_AUTHOR_IDENT'], { cwd: '/' });
  if (identity.output) return [passed('git', output)];
  if (!routing.sandbox.enabled && !routing.workspace.root) {
    const fix = 'set user.name and user.email with `git config --global`';
    return [warned('git', `${output} has no author for commits in routing.spawnWorkdir`, fix)];
  }
  const { name, email } = FALLBACK_AUTHOR;
  return [passed('git', `${output} has no user.name or user.email, so agents commit as ${name} <${email}>`)];
}
