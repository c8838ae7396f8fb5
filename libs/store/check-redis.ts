import type { Redis } from 'ioredis';
import { FORMAT_VERSION } from '../domain/format.ts';
import { keys } from './keys.ts';

/** Stamps an empty Redis with our format, and refuses one that a later release has written. */
export async function claimFormat(redis: Redis): Promise<void> {
  const stored = await redis.get(keys.format);
  if (stored === null) await redis.set(keys.format, FORMAT_VERSION, 'NX');
  else if (Number(stored) !== FORMAT_VERSION) {
    throw new Error(
      `Redis holds the-loop data of format ${stored}, but this release reads format ${FORMAT_VERSION}. ` +
        'Upgrade the-loop; the data was not changed.',
    );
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
