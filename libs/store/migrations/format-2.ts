import { createHash } from 'node:crypto';
import type { Redis } from 'ioredis';
import { migrateSession } from './format-2-sessions.ts';

// biome-ignore lint/suspicious/noExplicitAny: the schemas of format 1 are gone, and today's must not be used
type Stored = Record<string, any>;

/** Format 1 knew no other. */
const PROVIDER = 'github';
const key = (name: string): string => `the-loop:${name}`;

/** Places name their platform, a work item its repository, and values lose their own `v`. Records get indexes. */
export async function toFormat2(redis: Redis, storedKeys: string[]): Promise<string[][]> {
  const commands: string[][] = [];
  async function rewrite(
    name: string,
    change: (value: Stored, id: string) => object = (value) => value,
  ): Promise<void> {
    for (const [id, text] of Object.entries(await redis.hgetall(key(name))))
      commands.push(['hset', key(name), id, convert(text, (value) => change(value, id))]);
  }

  await rewrite('records', (record, id) => {
    const { session, givenUp, control } = record;
    const open = session && session.status !== 'closed';
    const indexes = {
      open,
      started: session,
      armed: control?.command === 'start' && !open,
      'given-up': givenUp?.length,
    };
    for (const [name, isIn] of Object.entries(indexes)) if (isIn) commands.push(['sadd', key(`records:${name}`), id]);
    return record;
  });
  await rewrite('sessions', migrateSession);
  await rewrite('polls', ({ repository, cursors, ...state }) => ({
    ...state,
    repoId: repository.id,
    bookmark: { repository, cursors },
  }));
  for (const name of ['briefings', 'slots', 'tries']) await rewrite(name);

  for (const list of new Set(storedKeys.filter((each) => /^the-loop:(lane|history):/.test(each)))) {
    const entries = await redis.lrange(list, 0, -1);
    commands.push(['del', list], ...entries.map((text) => ['rpush', list, convert(text)]));
  }
  for (const text of await redis.lrange(key('unreadable'), 0, -1)) {
    const id = createHash('sha1').update(text).digest('hex').slice(0, 12);
    commands.push(['hset', key('set-aside'), id, JSON.stringify(toSetAside(convert(text)))]);
  }
  const status = await redis.hget(key('poll-status'), 'status');
  commands.push(['del', ...['unreadable', 'notices-blocked', 'poll-lease', 'poll-status', 'heartbeats'].map(key)]);
  if (status) commands.push(['hset', key('poll-status'), PROVIDER, status]);
  return commands;
}

/** What format 1 could not read either stays as it is. */
function convert(text: string, change: (value: Stored) => object = (value) => value): string {
  try {
    return JSON.stringify(change(JSON.parse(text, (_name, value) => convertObject(value))));
  } catch {
    return text;
  }
}

/** Places, work items and origins lie at many depths, and are known by their fields. */
function convertObject(value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  const { v: _, ...fields } = value as Stored;
  if (fields.kind === 'thread' && fields.withConfig) return { ...fields, configFrom: fields.place };
  if ('deliveryId' in fields) {
    const { ghEvent, ...origin } = fields;
    return { ...origin, event: ghEvent };
  }
  if (!('host' in fields && 'owner' in fields && 'repo' in fields)) return (value as Stored).v === 1 ? fields : value;
  const { cloneUrl, sshUrl, defaultBranch, ...place }: Stored = { provider: PROVIDER, ...fields };
  if (!('kind' in place)) return place;
  const { provider, host, owner, repo, repoId } = place;
  return { ...place, code: { provider, host, owner, repo, repoId, cloneUrl, sshUrl, defaultBranch } };
}

/** Format 1 did not note an entry's lane. Those with a work item were in its inbox. */
function toSetAside(stored: string): object {
  const where = { lane: '', key: '' };
  convert(stored, ({ payload }) => {
    const { host, repoId, number } = payload.delivers ?? payload.item;
    return Object.assign(where, { lane: 'inbox', key: `${host}/${repoId}#${number}` });
  });
  return { ...where, stored, at: Date.now(), error: 'it could not be read or decided before the upgrade' };
}
