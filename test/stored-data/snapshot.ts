import type { Redis } from 'ioredis';

// A snapshot is the commands that rebuild each key, so that it loads into any Redis or Valkey and reads in a diff.

export async function takeSnapshot(redis: Redis) {
  const commands: string[][] = [];
  for (const key of (await redis.keys('*')).sort()) {
    const readers = {
      string: async () => ['SET', key, await redis.get(key)],
      hash: async () => ['HSET', key, ...Object.entries(await redis.hgetall(key)).flat()],
      list: async () => ['RPUSH', key, ...(await redis.lrange(key, 0, -1))],
      set: async () => ['SADD', key, ...(await redis.smembers(key))],
      zset: async () => ['ZADD', key, ...(await redis.zrange(key, 0, '-1', 'WITHSCORES')).flat().map(String).reverse()],
    };
    // The only streams are BullMQ's own event feeds, which nothing reads.
    const command = await readers[await redis.type(key)]?.();
    if (command) commands.push(command);
  }
  return commands;
}

export async function restoreSnapshot(redis: Redis, commands: string[][]) {
  for (const [name, ...args] of commands) await redis.call(name, args);
}
