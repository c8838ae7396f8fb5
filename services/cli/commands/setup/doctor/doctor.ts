import type { Command } from 'commander';
import { ConfigError } from '../../../../../libs/config/config-error.ts';
import type { LoadedConfig } from '../../../../../libs/config/load-config.ts';
import type { Config } from '../../../../../libs/config/schema.ts';
import { type Finding, failed, passed, warned } from '../../../../../libs/domain/finding.ts';
import { runProgram } from '../../../../../libs/machine/programs.ts';
import { loadSetup } from '../../../../../libs/platform/load-setup.ts';
import { platformsInUse } from '../../../../../libs/platform/registry.ts';
import { statePaths } from '../../../../../libs/runtime/state-paths.ts';
import { redisUrlOf, withStoredSecrets } from '../../../../../libs/runtime/stored-secrets.ts';
import {
  connect,
  describeRedis,
  durabilityProblems,
  tellsSettings,
  untilReady,
} from '../../../../../libs/store/connect.ts';
import { errorText } from '../../../../../libs/text/error-text.ts';
import { openSocket } from '../../../daemon/control-socket.ts';
import { findRedisProgram, NO_REDIS_PROGRAM } from '../../../daemon/private-redis.ts';
import { printJson, printTable } from '../../../output/print.ts';
import { readConfig } from '../../../read-config.ts';
import { configGaps, webhooksWithoutSecret } from '../../lifecycle/config-gaps.ts';
import { checkAgents } from './check-agents.ts';
import { checkSandbox, checkTmux } from './check-machine.ts';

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
  const env = withStoredSecrets(config, process.env);
  const others = [
    checkRedis(config),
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

const CONNECT_WAIT_MS = 10_000;
const DURABLE = 'in redis.conf, set `appendonly yes`, `appendfsync always` and `maxmemory-policy noeviction`';

async function checkRedis(config: Config): Promise<Finding[]> {
  const privateServer = config.redis.url ? undefined : await openSocket(statePaths(config.state.root).redisSocket);
  privateServer?.destroy();
  if (config.redis.url || privateServer) return checkServer(redisUrlOf(config));
  const program = findRedisProgram();
  if (program) return [passed('redis', `\`the-loop start\` runs ${program} with durable settings`)];
  return [failed('redis', NO_REDIS_PROGRAM, 'install one, or set redis.url')];
}

async function checkServer(url: string): Promise<Finding[]> {
  const redis = connect(url);
  try {
    await untilReady(redis, url, CONNECT_WAIT_MS);
    const problems = await durabilityProblems(redis);
    if (problems.length === 0) return [passed('redis', `${describeRedis(url)} is durable`)];
    // Hosted Redis often hides its settings, which may well be right.
    const report = (await tellsSettings(redis)) ? failed : warned;
    return problems.map((problem) => report('redis', problem, DURABLE));
  } catch (error) {
    return [failed('redis', errorText(error), 'start it, or correct redis.url')];
  } finally {
    redis.disconnect();
  }
}

async function checkGit({ routing }: Config): Promise<Finding[]> {
  const git = routing.workspace.gitBinary;
  const { output, error } = await runProgram(git, ['--version']);
  if (output === undefined) return [failed('git', error, 'install git, or name it in routing.workspace.gitBinary')];
  // Outside any repository, since a new checkout has no settings of its own.
  const identity = await runProgram(git, ['var', 'GIT_AUTHOR_IDENT'], { cwd: '/' });
  if (identity.output) return [passed('git', output)];
  const fix = 'set user.name and user.email with `git config --global`';
  return [warned('git', `${output} has no author for the agent's commits`, fix)];
}
