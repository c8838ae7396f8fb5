import { once } from 'node:events';
import { Redis, type RedisOptions } from 'ioredis';
import { errorText } from '../text/error-text.ts';

const COMMAND_TIMEOUT_MS = 5000;
const UNIX_SCHEME = /^(?:redis\+)?unix:/;

/** What is sent in one turn of the event loop goes as one write, and so shares one sync. */
function gatherWrites(redis: Redis): void {
  const send = redis.sendCommand.bind(redis);
  redis.sendCommand = (...args): unknown => {
    const { stream } = redis;
    if (redis.status === 'ready' && !stream.writableCorked) {
      stream.cork();
      setImmediate(() => stream.uncork());
    }
    return send(...args);
  };
}

function open(url: string, options: RedisOptions): Redis {
  const shared: RedisOptions = {
    retryStrategy: (attempt) => Math.min(attempt * 50, 500),
    // A Redis that is loading guesses how long it needs, at times ten seconds too much, and ioredis would wait that out.
    maxLoadingRetryTime: 100,
    ...options,
  };
  const redis = UNIX_SCHEME.test(url) ? new Redis({ ...shared, ...socketOptions(url) }) : new Redis(url, shared);
  // Callers learn of an outage from the commands that fail; without a listener, ioredis prints each retry.
  redis.on('error', () => {});
  gatherWrites(redis);
  return redis;
}

function socketOptions(url: string): RedisOptions {
  const { pathname, username, password } = new URL(url.replace(/^[^:]+:\/\/([^/]*@)?/, 'unix://$1localhost'));
  return {
    path: decodeURIComponent(pathname),
    username: decodeURIComponent(username) || undefined,
    password: decodeURIComponent(password) || undefined,
  };
}

/** Fails at once while Redis is away and never resends, so a caller always learns that a write is in doubt. */
export function connect(url: string, options: RedisOptions = {}): Redis {
  return open(url, {
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    commandTimeout: COMMAND_TIMEOUT_MS,
    ...options,
  });
}

/** BullMQ's workers need the opposite: commands that wait out an outage. */
export function connectWorker(url: string): Redis {
  return open(url, { maxRetriesPerRequest: null });
}

/** The address without its credentials, for messages. */
export function describeRedis(url: string): string {
  return url.replace(/\/\/.*@/, '//').replace(/\?.*/, '');
}

/** Waits for the first connection, and fails with what to check. */
export async function untilReady(redis: Redis, url: string, waitMs: number): Promise<void> {
  const signal = AbortSignal.timeout(waitMs);
  let cause = 'no answer';
  while (redis.status !== 'ready') {
    if (signal.aborted || /^(WRONGPASS|NOAUTH)/.test(cause)) {
      throw new Error(`cannot use Redis at ${describeRedis(url)} (${cause}); check redis.url`);
    }
    await once(redis, 'ready', { signal }).catch((error: unknown) => {
      if (!signal.aborted) cause = errorText(error);
    });
  }
}

const DURABLE_SETTINGS = { appendonly: 'yes', appendfsync: 'always', 'maxmemory-policy': 'noeviction' };

/** The settings under which this Redis could lose an event that we have accepted. */
export async function durabilityProblems(redis: Redis): Promise<string[]> {
  const problems: string[] = [];
  for (const [name, wanted] of Object.entries(DURABLE_SETTINGS)) {
    // Hosted Redis often refuses CONFIG.
    const reply: unknown = await redis.config('GET', name).catch(() => undefined);
    const actual = Object.values(reply ?? {}).at(-1);
    if (actual === undefined) problems.push(`Redis would not tell its ${name}; make sure that it is "${wanted}"`);
    else if (actual !== wanted) {
      problems.push(`Redis has ${name} "${actual}", so it can lose accepted events; set it to "${wanted}"`);
    }
  }
  return problems;
}

export function tellsSettings(redis: Redis): Promise<boolean> {
  return redis.config('GET', 'appendonly').then(Boolean, () => false);
}
