import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../support/redis.ts';

async function get(url: string, commandTimeout?: number) {
  const client = new Redis(url, { retryStrategy: () => null, commandTimeout }).on('error', () => {});
  return client.get('key').finally(() => client.disconnect());
}

test('a private Redis needs its password, and keeps its data through a freeze and a kill', async () => {
  const redis = await startRedis();
  onTestFinished(() => redis.stop());
  const client = new Redis(redis.url);
  await client.set('key', 'kept');
  client.disconnect();
  await expect(get(redis.url.replace(/:\w+@/, ''))).rejects.toThrow();

  await redis.freeze();
  await expect(get(redis.url, 200)).rejects.toThrow(/timed out/);
  await redis.thaw();
  expect(await get(redis.url)).toBe('kept');

  await redis.kill();
  await expect(get(redis.url)).rejects.toThrow();
  await redis.restart();
  expect(await get(redis.url)).toBe('kept');

  await redis.freeze();
  await redis.restart();
  expect(await get(redis.url)).toBe('kept');
});
