import type { Redis } from 'ioredis';

export function tellsSettings(redis: Redis): Promise<boolean> {
  return redis.config('GET', 'appendonly').then(Boolean, () => false);
}
