import { createHash } from 'node:crypto';
import type { Redis, Result } from 'ioredis';
import { FORMAT_VERSION, keys, OtherFormatError } from './keys.ts';

type Argument = string | number;

/** Tells one stored value from any other, whatever its shape. */
export type Version = string;

export function versionOf(stored: string | Buffer): Version {
  return createHash('sha1').update(stored).digest('hex');
}

// ARGV: the guard count, four values a guard, then each command as its length and its words.
// Data of another format is never written to, and an empty Redis is stamped by the first write.
const SCRIPT = `
local format = redis.call('GET', '${keys.format}')
if format and format ~= '${FORMAT_VERSION}' then return format end
local at = 2
for _ = 1, tonumber(ARGV[1]) do
  local found = redis.call(ARGV[at], ARGV[at + 1], ARGV[at + 2])
  if (found and redis.sha1hex(found) or '') ~= ARGV[at + 3] then return 0 end
  at = at + 4
end
if not format then redis.call('SET', '${keys.format}', '${FORMAT_VERSION}') end
while at <= #ARGV do
  local length = tonumber(ARGV[at])
  redis.call(unpack(ARGV, at + 1, at + length))
  at = at + length + 1
end
return 1`;

declare module 'ioredis' {
  interface RedisCommander<Context> {
    transact(args: Argument[]): Result<number | string, Context>;
  }
}

/** Returns what begins a transaction on this connection. */
export function transactionsOn(redis: Redis, onOtherFormat: (error: OtherFormatError) => void): () => Transaction {
  redis.defineCommand('transact', { numberOfKeys: 0, lua: SCRIPT });
  return () =>
    new Transaction(async (args) => {
      const result = await redis.transact(args);
      if (typeof result === 'number') return result === 1;
      const error = new OtherFormatError(result);
      onOtherFormat(error);
      throw error;
    });
}

/** Writes that happen together or not at all, and only while every expectation holds. */
export class Transaction {
  readonly #send: (args: Argument[]) => Promise<boolean>;
  readonly #guards: Argument[] = [];
  readonly #commands: Argument[] = [];
  readonly #followUps = new Map<string, () => void>();

  constructor(send: (args: Argument[]) => Promise<boolean>) {
    this.#send = send;
  }

  get isEmpty(): boolean {
    return this.#commands.length === 0;
  }

  /** Requires that the read gives that version of a value, or nothing when `version` is undefined. */
  expect(read: 'LINDEX' | 'HGET' | 'ZSCORE', key: string, field: Argument, version: Version | undefined): this {
    this.#guards.push(read, key, field, version ?? '');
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
    if (!(await this.#send([this.#guards.length / 4, ...this.#guards, ...this.#commands]))) return 'conflict';
    for (const action of this.#followUps.values()) action();
    return 'committed';
  }
}
