import { z } from 'zod';
import { FORMAT_VERSION, KEY_PREFIX, keys } from '../keys.ts';
import type { Store } from '../store.ts';

export const SNAPSHOT_FORMAT = FORMAT_VERSION;

/** The event log only goes forward, so the lines on their way to it are never replaced. */
export const AUDIT_LIST = keys.laneList('audit', 'all');

const familyOf = (key: string): string => key.split(':')[1] ?? '';
/** These describe the running processes and the platforms as they are now, or are built again. */
const PASSING = [
  ...[keys.format, keys.heartbeats, keys.pollStatus, keys.pollSchedules, keys.configWarnings, keys.lackingPermissions],
  ...[keys.clocks, keys.runnerHomes, keys.reply(''), keys.listing(''), keys.damaged, keys.staged('')],
].map(familyOf);
/** BullMQ's keys are not among them: the sweeper makes its jobs anew. */
const FAMILIES = [
  ...new Set(Object.values(keys).map((key) => familyOf(typeof key === 'string' ? key : key('', '')))),
].filter((family) => family && !PASSING.includes(family));

/** `words` are what its type's command takes after the key. */
const storedSchema = z
  .object({
    type: z.enum(['string', 'hash', 'list', 'set', 'zset']),
    words: z.array(z.string()).min(1),
    expiresAt: z.number().int().optional(),
  })
  .refine(({ type, words }) => type !== 'string' || words.length === 1)
  .refine(({ type, words }) => (type !== 'hash' && type !== 'zset') || words.length % 2 === 0)
  .refine(({ type, words }) => type !== 'zset' || words.every((word, at) => at % 2 || /^-?\d[\d.e+]*$/.test(word)));

/** All that lasts, by key. Redis does not undo half a script, so this lets nothing by that it could refuse to write. */
export const snapshotSchema = z.record(
  z.string().refine((key) => key.startsWith(`${KEY_PREFIX}:`) && FAMILIES.includes(familyOf(key))),
  storedSchema,
);
export type Snapshot = z.infer<typeof snapshotSchema>;

const READ = `
local wanted, found = {}, {}
for _, family in ipairs(ARGV) do wanted[family] = true end
local reads = { hash = { 'HGETALL' }, set = { 'SMEMBERS' }, list = { 'LRANGE', 0, -1 }, zset = { 'ZRANGE', 0, -1, 'WITHSCORES' } }
for _, key in ipairs(redis.call('KEYS', '${KEY_PREFIX}:*')) do
  if wanted[string.match(key, '^[^:]*:([^:]*)')] then
    local type = redis.call('TYPE', key).ok
    local read = reads[type]
    local words = read and redis.call(read[1], key, unpack(read, 2)) or { redis.call('GET', key) }
    found[#found + 1] = { key, type, redis.call('PTTL', key), words }
  end
end
return found`;

/** One script reads it, so it is of one instant, whatever the services are doing. */
export async function takeSnapshot({ redis }: Store): Promise<Snapshot> {
  const found = (await redis.eval(READ, 0, ...FAMILIES)) as [string, Snapshot[string]['type'], number, string[]][];
  const snapshot: Snapshot = {};
  for (const [key, type, lifetimeMs, words] of found) {
    // ZRANGE gives each member before its score, and ZADD takes them the other way round.
    if (type === 'zset') words.reverse();
    snapshot[key] = { type, words, expiresAt: lifetimeMs < 0 ? undefined : Date.now() + lifetimeMs };
  }
  return snapshot;
}

export function countRecords(snapshot: Snapshot): number {
  return hashOf(snapshot, keys.records).size;
}

export function hashOf(snapshot: Snapshot, key: string): Map<string, string> {
  const words = snapshot[key]?.words ?? [];
  return new Map(words.flatMap((word, at) => (at % 2 ? [] : [[word, words[at + 1] ?? '']])));
}
