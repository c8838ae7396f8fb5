import type { Command } from 'commander';
import { ConfigError } from '../../../../../libs/config/config-error.ts';
import { type LoadedConfig, loadConfig } from '../../../../../libs/config/load-config.ts';
import { type Finding, failed } from '../../../../../libs/domain/finding.ts';
import { withStoredSecrets } from '../../../../../libs/runtime/stored-secrets.ts';
import { printJson, printTable } from '../../../output/print.ts';
import { configPathOf } from '../../options.ts';
import { checkAgents } from './check-agents.ts';
import { checkConfig } from './check-config.ts';
import { checkGitHub } from './check-github.ts';
import { checkRedis } from './check-redis.ts';
import { checkGit, checkTmux } from './check-tools.ts';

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
    loaded = loadConfig({ path: configPathOf(command), env: process.env, cwd: process.cwd() });
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.problems.map((problem) =>
      failed('config', problem, 'correct that; the other checks need a valid config'),
    );
  }
  const { config } = loaded;
  const env = withStoredSecrets(config, process.env);
  const others = [
    checkRedis(config),
    checkTmux(config),
    checkGit(config),
    checkAgents(config),
    checkGitHub(config, env),
  ];
  return [...checkConfig(loaded, env), ...(await Promise.all(others)).flat()];
}
