import type { Config } from '../../../../../libs/config/schema.ts';
import { type Finding, failed, passed, warned } from '../../../../../libs/domain/finding.ts';
import { runProgram } from '../../../../../libs/machine/programs.ts';
import { errorText } from '../../../../../libs/runtime/error-text.ts';
import { redisUrlOf } from '../../../../../libs/runtime/redis-url.ts';
import { statePaths } from '../../../../../libs/runtime/state-paths.ts';
import { connect, describeRedis, durabilityProblems, untilReady } from '../../../../../libs/store/connect.ts';
import { tellsSettings } from '../../../../../libs/store/tells-settings.ts';
import { openSocket } from '../../../daemon/open-socket.ts';
import { findRedisProgram, NO_REDIS_PROGRAM } from '../../../daemon/private-redis.ts';

const CONNECT_WAIT_MS = 10_000;
const DURABLE = 'in redis.conf, set `appendonly yes`, `appendfsync always` and `maxmemory-policy noeviction`';

export async function checkRedis(config: Config): Promise<Finding[]> {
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

export async function checkTmux({ routing }: Config): Promise<Finding[]> {
  const fix = 'install tmux 3.2 or later, or name it in routing.tmux.binary';
  const { output, error } = await runProgram(routing.tmux.binary, ['-V']);
  if (output === undefined) return [failed('tmux', error, fix)];
  // A build from source may have no number.
  const [, major = Infinity, minor = 0] = /^tmux (?:next-)?(\d+)\.(\d+)/.exec(output) ?? [];
  const isTooOld = Number(major) < 3 || (Number(major) === 3 && Number(minor) < 2);
  return [isTooOld ? failed('tmux', `${output} is too old`, fix) : passed('tmux', output)];
}

export async function checkGit({ routing }: Config): Promise<Finding[]> {
  const git = routing.workspace.gitBinary;
  const { output, error } = await runProgram(git, ['--version']);
  if (output === undefined) return [failed('git', error, 'install git, or name it in routing.workspace.gitBinary')];
  // Outside any repository, since a new checkout has no settings of its own.
  const identity = await runProgram(git, ['var', 'GIT_AUTHOR_IDENT'], { cwd: '/' });
  if (identity.output) return [passed('git', output)];
  const fix = 'set user.name and user.email with `git config --global`';
  return [warned('git', `${output} has no author for the agent's commits`, fix)];
}
