import type { Redis, Result } from 'ioredis';
import { FORMAT_VERSION, keys } from './keys.ts';
import { Directory } from './table.ts';

/** What one work item adds to the listing. */
export interface ListingRow {
  /** Each names a set of work items, which is kept in the order `recent`. */
  tags: string[];
  /** Its score in each order that it has a place in. */
  orders: Record<string, number | undefined>;
  /** Whole numbers, summed over all rows. */
  counts: Record<string, number>;
  /** What a search reads. */
  line: string;
}

export interface ListingUpdate {
  itemId: string;
  /** As it was before the work item was read. */
  mark: string;
  ref: string | undefined;
  row: ListingRow | undefined;
}

export type ListingRange = { order: string } | { tag: string };

const KEPT_CHANGES = 200;

// A row is written only while its work item is marked, and a mark that has changed since the read stays. So of two
// processes, the one with the older facts cannot have the last word.
const SCRIPT = `
if redis.call('GET', '${keys.format}') ~= '${FORMAT_VERSION}' then return 0 end
local revision = redis.call('HINCRBY', '${keys.listing('state')}', 'revision', 1)
local function count(name, amount)
  if redis.call('HINCRBY', '${keys.listing('counts')}', name, amount) == 0 then
    redis.call('HDEL', '${keys.listing('counts')}', name)
  end
end
for at = 1, #ARGV, 5 do
  local id, mark, ref, stored, line = unpack(ARGV, at, at + 4)
  local current = redis.call('HGET', '${keys.listing('marks')}', id)
  local old = redis.call('HGET', '${keys.listing('rows')}', id) or ''
  if current and old ~= stored then
    if old ~= '' then
      local row = cjson.decode(old)
      for name in pairs(row.places) do redis.call('ZREM', '${keys.listing('')}' .. name, id) end
      for name, amount in pairs(row.counts) do count(name, '-' .. amount) end
      redis.call('HDEL', '${keys.listing('rows')}', id)
    end
    if stored ~= '' then
      local row = cjson.decode(stored)
      for name, score in pairs(row.places) do redis.call('ZADD', '${keys.listing('')}' .. name, score, id) end
      for name, amount in pairs(row.counts) do count(name, amount) end
      redis.call('HSET', '${keys.listing('rows')}', id, stored)
    end
  end
  if current then
    if line == '' then redis.call('HDEL', '${keys.listing('lines')}', id)
    else redis.call('HSET', '${keys.listing('lines')}', id, line) end
    if ref ~= '' then redis.call('ZADD', '${keys.listing('changes')}', revision, ref) end
    if current == mark then redis.call('HDEL', '${keys.listing('marks')}', id) end
  end
end
redis.call('ZREMRANGEBYRANK', '${keys.listing('changes')}', 0, -${KEPT_CHANGES + 1})
return 1`;

declare module 'ioredis' {
  interface RedisCommander<Context> {
    updateListing(args: string[]): Result<number, Context>;
  }
}

function nameOf(range: ListingRange): string {
  return 'tag' in range ? `tag:${range.tag}` : `order:${range.order}`;
}

/** Numbers go as text, since Lua would print a large one with an exponent. */
function encode({ tags, orders, counts }: ListingRow): string {
  const places = [
    ...tags.map((tag) => [nameOf({ tag }), String(orders.recent ?? 0)]),
    ...Object.entries(orders).flatMap(([order, score]) =>
      score === undefined ? [] : [[nameOf({ order }), String(score)]],
    ),
  ];
  const amounts = Object.entries(counts).flatMap(([name, amount]) =>
    amount >= 1 ? [[name, String(Math.min(Math.round(amount), Number.MAX_SAFE_INTEGER))]] : [],
  );
  return JSON.stringify({ places: Object.fromEntries(places), counts: Object.fromEntries(amounts) });
}

/**
 * Orders, sets and sums over all work items, so that a page or a figure is read without reading them. It is derived:
 * a writer only marks a work item, and the admin service brings the marked ones up to date before it reads.
 */
export class Listing {
  /** Work item id → a value that differs with each write. */
  readonly marks: Directory;
  readonly lines: Directory;
  readonly rows: Directory;
  /** `revision` counts updates, and `swept` is the day on which every work item was last looked at. */
  readonly state: Directory;
  readonly #redis: Redis;

  constructor(redis: Redis) {
    this.#redis = redis;
    this.marks = new Directory(redis, keys.listing('marks'));
    this.lines = new Directory(redis, keys.listing('lines'));
    this.rows = new Directory(redis, keys.listing('rows'));
    this.state = new Directory(redis, keys.listing('state'));
    redis.defineCommand('updateListing', { numberOfKeys: 0, lua: SCRIPT });
  }

  async update(updates: readonly ListingUpdate[]): Promise<void> {
    await this.#redis.updateListing(
      updates.flatMap(({ itemId, mark, ref = '', row }) => [
        itemId,
        mark,
        ref,
        row ? encode(row) : '',
        row?.line ?? '',
      ]),
    );
  }

  /** Ids by falling score, or with `rising` the other way round. */
  ids(
    range: ListingRange,
    offset = 0,
    count = 2 ** 31,
    direction: 'falling' | 'rising' = 'falling',
  ): Promise<string[]> {
    const [key, last] = [keys.listing(nameOf(range)), offset + count - 1];
    return direction === 'rising'
      ? this.#redis.zrange(key, offset, String(last))
      : this.#redis.zrevrange(key, offset, last);
  }

  size(range: ListingRange): Promise<number> {
    return this.#redis.zcard(keys.listing(nameOf(range)));
  }

  /** The lowest first. */
  idsUpTo(order: string, score: number, count: number): Promise<string[]> {
    return this.#redis.zrangebyscore(keys.listing(nameOf({ order })), '-inf', score, 'LIMIT', 0, count);
  }

  async lowestScore(order: string): Promise<number | undefined> {
    const key = keys.listing(nameOf({ order }));
    const [id] = await this.ids({ order }, 0, 1, 'rising');
    return (id && Number(await this.#redis.zscore(key, id))) || undefined;
  }

  async counts(): Promise<Map<string, number>> {
    const counts = await new Directory(this.#redis, keys.listing('counts')).all();
    return new Map([...counts].map(([name, amount]) => [name, Number(amount)]));
  }

  /** The refs that changed after a revision. With `isPartial`, others may have too. */
  async changesAfter(revision: number): Promise<{ refs: string[]; isPartial: boolean }> {
    const refs = await this.#redis.zrangebyscore(keys.listing('changes'), `(${revision}`, '+inf');
    return { refs, isPartial: refs.length >= KEPT_CHANGES };
  }
}
