import { once } from 'node:events';
import type { Config } from '../../../../../libs/config/schema.ts';
import { type Finding, failed, passed, warned } from '../../../../../libs/domain/finding.ts';
import { findProgram } from '../../../../../libs/machine/programs.ts';
import { errorText } from '../../../../../libs/runtime/error-text.ts';
import { redisUrlOf } from '../../../../../libs/runtime/redis-url.ts';
import { statePaths } from '../../../../../libs/runtime/state-paths.ts';
import { connect, describeRedis, durabilityProblems } from '../../../../../libs/store/connect.ts';
import { openSocket } from '../../../daemon/open-socket.ts';
import { REDIS_PROGRAMS } from '../../../daemon/private-redis.ts';

const CONNECT_WAIT_MS = 10_000;
const DURABLE = 'in redis.conf, set `appendonly yes`, `appendfsync always` and `maxmemory-policy noeviction`';

export async function checkRedis(config: Config): Promise<Finding[]> {
  const privateServer = config.redis.url ? undefined : await openSocket(statePaths(config.state.root).redisSocket);
  privateServer?.destroy();
  if (config.redis.url || privateServer) return checkServer(redisUrlOf(config));
  const program = REDIS_PROGRAMS.map((name) => findProgram(name)).find(Boolean);
  if (program) return [passed('redis', `\`the-loop start\` runs ${program} with durable settings`)];
  return [failed('redis', `neither ${REDIS_PROGRAMS.join(' nor ')} is on PATH`, 'install one, or set redis.url')];
}

async function checkServer(url: string): Promise<Finding[]> {
  const redis = connect(url);
  try {
    await once(redis, 'ready', { signal: AbortSignal.timeout(CONNECT_WAIT_MS) });
    const problems = await durabilityProblems(redis);
    if (problems.length === 0) return [passed('redis', `${describeRedis(url)} is durable`)];
    // Hosted Redis often hides its settings, which may well be right.
    const tellsSettings = await redis.config('GET', 'appendonly').then(Boolean, () => false);
    return problems.map((problem) => (tellsSettings ? failed : warned)('redis', problem, DURABLE));
  } catch (error) {
    return [
      failed('redis', `cannot use ${describeRedis(url)} (${errorText(error)})`, 'start it, or correct redis.url'),
    ];
  } finally {
    redis.disconnect();
  }
}
