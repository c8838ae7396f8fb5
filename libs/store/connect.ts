import { Redis, type RedisOptions } from 'ioredis';

const COMMAND_TIMEOUT_MS = 5000;
const UNIX_SCHEME = /^(?:redis\+)?unix:/;

function open(url: string, options: RedisOptions): Redis {
  const shared: RedisOptions = { retryStrategy: (attempt) => Math.min(attempt * 50, 500), ...options };
  const redis = UNIX_SCHEME.test(url) ? new Redis({ ...shared, ...socketOptions(url) }) : new Redis(url, shared);
  // Callers learn of an outage from the commands that fail; without a listener, ioredis prints each retry.
  redis.on('error', () => {});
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
export function connect(url: string): Redis {
  return open(url, {
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    commandTimeout: COMMAND_TIMEOUT_MS,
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
