import { createHash } from 'node:crypto';
import type { Redis } from 'ioredis';

type Argument = string | number;

// ARGV: the guard count, four values a guard, then each command as its length and its words.
const SCRIPT = `
local at = 2
for _ = 1, tonumber(ARGV[1]) do
  local found, expected = redis.call(ARGV[at], ARGV[at + 1], ARGV[at + 2]), ARGV[at + 3]
  if expected == '' then
    if found then return 0 end
  elseif not found or string.sub(found, 1, #expected) ~= expected then
    return 0
  end
  at = at + 4
end
while at <= #ARGV do
  local length = tonumber(ARGV[at])
  redis.call(unpack(ARGV, at + 1, at + length))
  at = at + length + 1
end
return 1`;
const SCRIPT_SHA = createHash('sha1').update(SCRIPT).digest('hex');

/** Writes that happen together or not at all, and only while every guard holds. */
export class Transaction {
  readonly #redis: Redis;
  readonly #guards: Argument[] = [];
  readonly #commands: Argument[] = [];
  readonly #followUps = new Map<string, () => void>();

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  /** Requires that the read gives a value starting with `prefix`, or nothing when `prefix` is undefined. */
  guard(read: 'LINDEX' | 'HGET' | 'ZSCORE', key: string, field: Argument, prefix: string | undefined): this {
    this.#guards.push(read, key, field, prefix ?? '');
    return this;
  }

  add(...command: Argument[]): this {
    this.#commands.push(command.length, ...command);
    return this;
  }

  /** Runs `action` after a successful commit, once for each `name`. */
  afterCommit(name: string, action: () => void): this {
    this.#followUps.set(name, action);
    return this;
  }

  follows(name: string): boolean {
    return this.#followUps.has(name);
  }

  /** A rejection leaves the outcome unknown: read again before deciding anything. */
  async commit(): Promise<'committed' | 'conflict'> {
    const args = [this.#guards.length / 4, ...this.#guards, ...this.#commands];
    const result = await this.#redis.call('EVALSHA', [SCRIPT_SHA, 0, ...args]).catch((error: unknown) => {
      if (!(error instanceof Error && error.message.startsWith('NOSCRIPT'))) throw error;
      return this.#redis.call('EVAL', [SCRIPT, 0, ...args]);
    });
    if (result !== 1) return 'conflict';
    for (const action of this.#followUps.values()) action();
    return 'committed';
  }
}
