import { dirname } from 'node:path';
import type { Config } from '../../../../../libs/config/schema.ts';
import { type Finding, failed, passed, warned } from '../../../../../libs/domain/finding.ts';
import { fullDisks } from '../../../../../libs/runtime/disk.ts';
import { statePaths } from '../../../../../libs/runtime/state-paths.ts';
import { redisUrlOf } from '../../../../../libs/runtime/stored-secrets.ts';
import {
  connect,
  describeRedis,
  durabilityProblems,
  tellsSettings,
  untilReady,
} from '../../../../../libs/store/connect.ts';
import { errorText } from '../../../../../libs/text/error-text.ts';
import { examineData } from '../../../daemon/append-only-file.ts';
import { openSocket } from '../../../daemon/control-socket.ts';
import { findRedisProgram, NO_REDIS_PROGRAM } from '../../../daemon/private-redis.ts';
import type { ComposeStack } from '../compose/stack.ts';

const CONNECT_WAIT_MS = 10_000;
const DURABLE = 'in redis.conf, set `appendonly yes`, `appendfsync always` and `maxmemory-policy noeviction`';

export async function checkStorage(config: Config, stack: ComposeStack | undefined): Promise<Finding[]> {
  const disks = fullDisks(config).map((problem) => failed('disk', problem, 'free some room on it'));
  return [...disks, ...(stack ? checkStack(stack) : await checkRedis(config))];
}

/** Its Redis publishes no port, so only its services can tell of it. */
function checkStack({ envFile, status }: ComposeStack): Finding[] {
  const inClone = `in ${dirname(envFile)}, run`;
  if (status instanceof Error)
    return [
      warned(
        'compose',
        `the stack does not answer: ${status.message.split('. ')[0]}`,
        `${inClone} \`docker compose up -d --wait\``,
      ),
    ];
  const down = status.services.filter(({ state }) => state === 'unhealthy' || state === 'not-running');
  const unsafe = status.warnings.filter((warning) => warning.startsWith('Redis '));
  return [
    ...down.map(({ name, state, detail }) =>
      failed(
        'compose',
        `${name} is ${state}${detail ? `: ${detail}` : ''}`,
        `${inClone} \`docker compose ps\` and \`docker compose logs\``,
      ),
    ),
    ...(down.length === 0 ? [passed('compose', `every service runs, with the secrets in ${envFile}`)] : []),
    ...unsafe.map((problem) => failed('redis', problem, 'restore its settings in docker-compose.yml')),
    ...(unsafe.length === 0 ? [passed('redis', "the compose stack's Redis is durable")] : []),
  ];
}

async function checkRedis(config: Config): Promise<Finding[]> {
  const { redisSocket, redisData } = statePaths(config.state.root);
  const privateServer = config.redis.url ? undefined : await openSocket(redisSocket);
  privateServer?.destroy();
  if (config.redis.url || privateServer) return checkServer(redisUrlOf(config));
  const program = findRedisProgram();
  if (!program) return [failed('redis', NO_REDIS_PROGRAM, 'install one, or set redis.url')];
  const data = await examineData(redisData, program);
  if (data.state === 'damaged') return [failed('redis', data.problem, data.fix)];
  if (data.state === 'torn')
    return [
      warned(
        'redis',
        `${data.file} ends in an unfinished write, as after a power cut`,
        '`the-loop start` mends that, and keeps a copy',
      ),
    ];
  return [passed('redis', `\`the-loop start\` runs ${program} with durable settings`)];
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
