import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { connect as connectSocket, createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { connectWorker } from '../../libs/store/connect.ts';
import { FORMAT_VERSION, keys } from '../../libs/store/keys.ts';
import { migrate } from '../../libs/store/migrations/migrate.ts';
import { freePort } from '../support/free-port.ts';
import { startRedis } from '../support/redis.ts';
import { createStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { restoreSnapshot, takeSnapshot } from './snapshot.ts';

const CENTURY_SECONDS = 100 * 365 * 86_400;
const FORMATS = Array.from({ length: FORMAT_VERSION }, (_, index) => index + 1);
const log = pino({ level: 'silent' });
const linesOf = (text: string) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

const STORED_AT = Date.now() - 3_600_000;

/** A fixture, as if it had been stored an hour ago, whatever today's date is. */
function fixture(format: number, name: string): string {
  const read = (file: string) => readFileSync(join(import.meta.dirname, `format-${format}`, file), 'utf8');
  const storedAt = Date.parse(linesOf(read('events.jsonl')).at(-1).ts);
  const shift = Math.round((STORED_AT - storedAt) / 1000) * 1000;
  const moved = (time: number) => new Date(time + shift).toISOString();
  const isNear = (time: number) => Math.abs(time - storedAt) < 86_400_000;
  return read(name).replace(/\b\d{13}\b|\b\d{4}-\d\d-\d\d(T[\d:.]+Z)?/g, (text, timeOfDay) => {
    if (!text.includes('-')) return isNear(Number(text)) ? String(Number(text) + shift) : text;
    return timeOfDay ? moved(Date.parse(text)) : moved(storedAt).slice(0, 10);
  });
}

async function restored(format = 1, options = {}) {
  const server = await startRedis();
  const redis = connectWorker(server.url);
  const stack = await createStack({
    ...options,
    config: {
      redis: { url: server.url },
      // The stand-in of the fixtures' day gave the maintainer another id.
      routing: { authorizedUsers: ['maintainer', 'id:5000000005'] },
      retention: { closedSeconds: CENTURY_SECONDS, dedupeSeconds: CENTURY_SECONDS },
    },
  });
  onTestFinished(async () => {
    await stack.close();
    redis.disconnect();
    await server.stop();
  });
  await restoreSnapshot(redis, linesOf(fixture(format, 'redis.jsonl')));
  mkdirSync(dirname(stack.eventLog), { recursive: true });
  writeFileSync(stack.eventLog, fixture(format, 'events.jsonl'));
  const backupFolder = join(stack.stateRoot, 'run', 'backups');
  return {
    stack,
    redis,
    server,
    backupFolder,
    upgrade: (url = server.url) => migrate(redis, { url, backupFolder, log }),
  };
}

/** Redis gives the members of a hash or a set in no fixed order. */
const contents = async (redis) =>
  (await takeSnapshot(redis)).map(([name, key, ...rest]) => [key, name === 'RPUSH' ? rest : rest.sort()]);

test.each(FORMATS)('format %i opens whole: its sessions, its queued work and its event log', async (format) => {
  const { stack, redis } = await restored(format);
  const [active, paused, closed, , refused] = Array.from({ length: 5 }, () => stack.repo.openIssue());
  await stack.start();

  await stack.received(active.ref, 'waiting in the inbox');
  expect(stack.agents.text(active.ref)).toMatch(
    /delivered before[\s\S]*waiting in the outbox[\s\S]*waiting in the inbox/,
  );
  await until('the queued notice', () => refused.posted().some(({ body }) => body.includes('label')));
  expect(await stack.session(paused.ref)).toMatchObject({ status: 'paused', queued: 1 });
  expect(await stack.session(closed.ref)).toMatchObject({ status: 'closed' });
  await stack.cli(['sessions', 'resume', '--work-item', paused.ref]);
  await stack.received(paused.ref, 'held by the pause');

  const old = linesOf(fixture(format, 'events.jsonl'));
  expect((await stack.api('/events?limit=0')).body.slice(0, old.length)).toEqual(old);
  expect((await stack.api('/events?since=2h&limit=0')).body.slice(0, old.length)).toEqual(old);
  expect((await stack.api(`/usage?days=2&ref=${encodeURIComponent(closed.ref)}`)).body.total.turns).toBe(1);
  expect((await stack.api('/sessions')).body).toHaveLength(4);
  expect(await redis.exists(keys.setAside)).toBe(0);
});

test('an upgrade that is cut off at any point leaves the old data or the new, and the next one finishes it', async () => {
  const { redis, server, upgrade, backupFolder } = await restored();
  const original = await takeSnapshot(redis);
  const before = await contents(redis);
  // To Redis, a killed process is a connection that ends after some bytes.
  let [allowance, sent] = [Number.POSITIVE_INFINITY, 0];
  const proxy = createServer((client) => {
    const upstream = connectSocket(Number(new URL(server.url).port), '127.0.0.1');
    upstream.on('error', () => {}).pipe(client.on('error', () => {}));
    client.on('close', () => upstream.end());
    client.on('data', (bytes) => {
      if (sent < allowance) upstream.write(bytes.subarray(0, allowance - sent));
      sent += bytes.length;
      if (sent >= allowance) upstream.end();
    });
  });
  const url = Object.assign(new URL(server.url), { port: String(await freePort()) });
  proxy.listen(Number(url.port), '127.0.0.1');
  onTestFinished(() => void proxy.close());
  await upgrade(url.href);
  const [after, total] = [await contents(redis), sent];
  expect(after).not.toEqual(before);

  const outcomes = new Set();
  const cuts = Array.from({ length: 30 }, (_, index) => Math.round((total * (index + 1)) / 30));
  for (const cut of cuts) {
    await redis.flushall();
    await restoreSnapshot(redis, original);
    rmSync(backupFolder, { recursive: true, force: true });
    [allowance, sent] = [cut, 0];
    await upgrade(url.href).catch(() => {});
    const format = await redis.get(keys.format);
    outcomes.add(format);
    expect(await contents(redis)).toEqual(format === '1' ? before : after);
    if (format !== '1') expect(existsSync(join(backupFolder, 'format-1.aof'))).toBe(true);
    await Promise.all([upgrade(), upgrade()]);
    expect(await contents(redis)).toEqual(after);
  }
  expect([...outcomes]).toEqual(['1', String(FORMAT_VERSION)]);
});

test('the backup is private, and piped into Redis it puts back exactly what was there', async () => {
  const { redis, server, upgrade, backupFolder } = await restored();
  await redis.set('not-ours', 'kept');
  const before = await contents(redis);
  await upgrade();
  const file = join(backupFolder, 'format-1.aof');
  expect(statSync(file).mode & 0o077).toBe(0);
  const { port, password } = new URL(server.url);
  const pipe = connectSocket(Number(port), '127.0.0.1').resume();
  pipe.end(Buffer.concat([Buffer.from(`AUTH ${password}\r\n`), readFileSync(file)]));
  await until('the old format', async () => (await redis.get(keys.format)) === '1');
  expect(await contents(redis)).toEqual(before);
});

test('an upgrade waits for a backup folder and for an older release to stop, and takes unstamped data for format 1', async () => {
  const { redis, upgrade, backupFolder } = await restored();
  await redis.del(keys.format);
  mkdirSync(dirname(backupFolder), { recursive: true });
  writeFileSync(backupFolder, 'in the way');
  const tries = async () => Number(/cmdstat_unwatch:calls=(\d+)/.exec(await redis.info('commandstats'))?.[1] ?? 0);
  const upgrading = upgrade();
  await until('two tries', async () => (await tries()) > 2);
  await redis.hset(
    keys.heartbeats,
    'old',
    JSON.stringify({ v: 1, service: 'notifier', pid: 1, version: '0.1.0', at: Date.now() + 60_000 }),
  );
  rmSync(backupFolder);
  const sofar = await tries();
  await until('two more', async () => (await tries()) > sofar + 2);
  expect(await redis.get(keys.format)).toBeNull();
  await redis.del(keys.heartbeats);
  await upgrading;
  expect(await redis.scard(keys.index(keys.records, 'started'))).toBe(4);
});

test('what format 1 had set aside is kept, and can be replayed', async () => {
  const { stack, redis } = await restored();
  const [inbox] = await redis.keys(keys.laneList('inbox', '*'));
  await redis.rpush('the-loop:unreadable', 'not json', await redis.rpop(inbox));
  const active = stack.repo.openIssue();
  await stack.start();
  const kept = Object.entries(await redis.hgetall(keys.setAside));
  expect(kept.map(([, value]) => JSON.parse(value).stored)).toContain('not json');
  const [id] = kept.find(([, value]) => value.includes('waiting in the inbox'));
  expect(await stack.cli(['deliveries', 'retry', id])).toMatchObject({ exitCode: 0 });
  await stack.received(active.ref, 'waiting in the inbox');
});

test('data of a later format is refused, and left as it is', async () => {
  const { stack, redis } = await restored();
  await redis.set(keys.format, FORMAT_VERSION + 1);
  const before = await takeSnapshot(redis);
  expect(await stack.cli(['start'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(`format ${FORMAT_VERSION + 1}.*Upgrade the-loop`),
  });
  expect(await takeSnapshot(redis)).toEqual(before);
});

test('a running process that meets a later format stops, and changes nothing', async () => {
  const { stack, redis } = await restored(FORMAT_VERSION, { mode: 'services' });
  await stack.services.start('dispatcher');
  const inbox = keys.laneList('inbox', 'later');
  await redis
    .multi()
    .set(keys.format, FORMAT_VERSION + 1)
    .rpush(inbox, '{"of":"a later shape"}')
    .hset(keys.lanePending('inbox'), 'later', '0:')
    .exec();
  // BullMQ's own keys hold only wakes, and one may follow a write from just before.
  const wakes =
    /^the-loop:(inbox|audit|notices|reactions|alerts|labels|commit-statuses|lookups|(outbox|inspections)-\w+):/;
  const data = async () => (await contents(redis)).filter(([key]) => !wakes.test(key));
  const before = await data();
  await until('the refusal', () =>
    readFileSync(join(stack.dir, 'dispatcher.log'), 'utf8').match(/"level":60.*Upgrade the-loop/),
  );
  expect(await stack.services.kill('dispatcher', 'SIGCONT')).toBe(1);
  expect(await data()).toEqual(before);
});
