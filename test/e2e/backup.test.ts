import { chmodSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { BACKUP_HEADER } from '../../libs/api/backup.ts';
import { keys } from '../../libs/store/keys.ts';
import { hookedRouting, teach } from '../support/agent/hooked-harness.ts';
import { createStack, type Stack, startStack } from '../support/stack.ts';
import { watchIssue } from '../support/ticket.ts';
import { until } from '../support/until.ts';

let stack: Stack;
let redis: Redis;
let file: string;

beforeAll(async () => {
  stack = await startStack({
    mode: 'services',
    config: ({ logDir }) => ({
      polling: { enabled: true, intervalSeconds: 1, backstopSeconds: 1, sources: [{ repos: ['acme/shop'] }] },
      integrations: { github: { limits: { createdPerMinute: 0, createdPerHour: 0 } } },
      routing: hookedRouting(logDir),
    }),
  });
  redis = new Redis(stack.redis.url);
  file = join(stack.dir, 'loop.backup');
});
afterAll(async () => {
  redis?.disconnect();
  await stack?.close();
});

const cli = async (...args: string[]) => (await stack.cli(args, { reject: true })).stdout;
const marks = ({ ref }) => stack.agents.text(ref).match(/mark-\w+/g);

/** By the poller alone, which has then also read all that came before. */
async function say(issue, text: string) {
  const { comment } = await issue.comment(text, { webhook: false });
  await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
}

async function pausedWith(text: string) {
  const issue = await stack.startIssue();
  await until('its turn to end', async () => (await stack.session(issue.ref)).state === 'idle');
  await cli('sessions', 'pause', '--work-item', issue.ref);
  const { comment } = await issue.comment(text);
  await stack.logged('dispatch.held', { comment_id: comment.nodeId });
  return issue;
}

test('a restore under running agents repeats nothing, and leaves a newer session and an open request', async () => {
  const [issue, paused] = await Promise.all([stack.startIssue(), pausedWith('mark-held')]);
  writeFileSync(file, '');
  chmodSync(file, 0o644);
  expect(await cli('backup', file)).toBe(`saved 2 work items in ${file}`);
  expect(statSync(file).mode & 0o777).toBe(0o600);

  await cli('sessions', 'resume', '--work-item', paused.ref);
  await stack.received(paused.ref, 'mark-held');
  const newer = await stack.startIssue();
  await Promise.all([say(issue, 'mark-1'), say(newer, 'mark-1')]);
  await issue.comment(teach(stack.logDir, '(ask)', { approve: 'true asked' }));
  const code = await watchIssue(issue).request('true asked');

  expect(await stack.cli(['restore', file])).toMatchObject({
    stdout: expect.stringMatching(new RegExp(`^restored 2 work items .*\\n${newer.ref}: left as it is`)),
    stderr: '',
  });
  expect(await redis.keys(keys.staged('*'))).toEqual([]);
  expect(await redis.pttl(keys.records)).toBe(-1);
  expect((await stack.session(paused.ref)).status).toBe('paused');
  await cli('sessions', 'resume', '--work-item', paused.ref);
  await cli('allow', code);
  await Promise.all([issue, paused, newer].map((each) => say(each, 'mark-2')));
  expect([issue, paused, newer].map(marks)).toEqual([
    ['mark-1', 'mark-2'],
    ['mark-held', 'mark-2'],
    ['mark-1', 'mark-2'],
  ]);
  expect(stack.agents.runs(issue.ref)).toHaveLength(1);
  expect(stack.agents.starts()).toHaveLength(3);
});

test.each(['before', 'after'])('into an empty Redis, %s adoption, it delivers only what is owed', async (when) => {
  const [owed, resumed] = await Promise.all([pausedWith('mark-owed'), pausedWith('mark-held')]);
  await cli('backup', file);
  await cli('sessions', 'resume', '--work-item', resumed.ref);
  await say(resumed, 'mark-1');

  await stack.services.kill('tmux-runner');
  await redis.flushall();
  if (when === 'after') {
    await stack.services.start('tmux-runner');
    await until('adoption', async () => (await stack.session(owed.ref)) && (await stack.session(resumed.ref)));
    // The stand-in keeps no status file, so as an adopted agent it seems busy, and this waits.
    const { comment } = await resumed.comment('mark-adopted');
    await stack.logged('dispatch.queued', { comment_id: comment.nodeId });
  }
  await cli('restore', file);
  if (when === 'before') await stack.services.start('tmux-runner');

  for (const { ref } of [owed, resumed]) {
    expect((await stack.session(ref)).status).toBe('paused');
    await cli('sessions', 'resume', '--work-item', ref);
  }
  await Promise.all([say(owed, 'mark-2'), say(resumed, 'mark-2')]);
  expect(marks(owed)).toEqual(['mark-owed', 'mark-2']);
  expect(marks(resumed)).toEqual(['mark-held', 'mark-1', ...(when === 'after' ? ['mark-adopted'] : []), 'mark-2']);
  expect([owed, resumed].map(({ ref }) => stack.agents.starts(ref).length)).toEqual([1, 1]);
  await stack.cli(['comment', 'Still me.'], { env: await stack.variablesOf(owed.ref), reject: true });
});

test('what an operator dropped after the backup stays dropped, and a pause from the ticket stays', async () => {
  const issue = await stack.startIssue();
  await until('its turn to end', async () => (await stack.session(issue.ref)).state === 'idle');
  await cli('backup', file);
  await issue.comment('the-loop pause');
  await stack.logged('session.paused', { work_item: issue.ref });
  await cli('restore', file);
  expect((await stack.session(issue.ref)).status).toBe('paused');

  await cli('backup', file);
  const { comment } = await issue.comment('mark-dropped');
  const { message_id } = await stack.logged('dispatch.queued', { comment_id: comment.nodeId });
  await cli('deliveries', 'drop', message_id);
  await cli('sessions', 'resume', '--work-item', issue.ref);
  await stack.logged('dispatch.dropped', { message_id });
  await stack.services.kill('tmux-runner');
  await redis.flushall();
  await cli('restore', file);
  await stack.services.start('tmux-runner');
  await cli('sessions', 'resume', '--work-item', issue.ref);
  await say(issue, 'mark-1');
  expect(marks(issue)).toEqual(['mark-1']);
});

test('a cleanup after the backup does not come again to the session that followed it', async () => {
  const issue = await stack.startIssue();
  const { THE_LOOP_SESSION_TOKEN: revoked } = await stack.variablesOf(issue.ref);
  await cli('backup', file);
  await issue.comment('the-loop cleanup');
  await stack.logged('session.closed', { work_item: issue.ref });
  await say(issue, 'the-loop start');
  await until('the second agent', () => stack.agents.starts(issue.ref).length === 2);

  await stack.services.kill('tmux-runner');
  await redis.flushall();
  expect(await cli('restore', file)).toContain(`${issue.ref}: left as it is`);
  await stack.services.start('tmux-runner');
  await until('adoption', async () => (await stack.session(issue.ref))?.status === 'active');
  const { comment } = await issue.comment('mark-1', { webhook: false });
  await stack.logged('dispatch.queued', { comment_id: comment.nodeId });
  expect(stack.events('session.closed').filter(({ work_item }) => work_item === issue.ref)).toHaveLength(1);
  expect(stack.agents.starts(issue.ref)).toHaveLength(2);
  expect((await stack.api('/backup', {}, revoked)).status).toBe(401);
});

test('a damaged or foreign file changes nothing, and the refusal says why', async () => {
  await cli('backup', file);
  const good = readFileSync(file);
  const content = JSON.parse(gunzipSync(good.subarray(BACKUP_HEADER.length)).toString());
  const forged = (changes) =>
    Buffer.concat([Buffer.from(BACKUP_HEADER), gzipSync(JSON.stringify({ ...content, ...changes }))]);
  const flipped = Buffer.from(good);
  flipped[good.length >> 1] ^= 1;
  const issue = await pausedWith('mark-later');
  const restores = stack.events('backup.restored').length;

  for (const [bytes, why] of [
    [Buffer.alloc(0), 'was not written by `the-loop backup`'],
    [gzipSync('a tarball'), 'was not written by `the-loop backup`'],
    [good.subarray(0, -5), 'damaged or cut short'],
    [flipped, 'damaged or cut short'],
    [forged({ format: 99 }), 'format 99'],
    [forged({ data: { 'other:records': { type: 'string', words: ['x'] } } }), "other than this release's data"],
    [forged({ data: { 'the-loop:seen': { type: 'zset', words: ['x', 'y'] } } }), "other than this release's data"],
  ] as const) {
    const { status, body } = await stack.api('/restore', { file: bytes.toString('base64') });
    expect([status, body.detail]).toEqual([400, expect.stringContaining(why)]);
  }
  expect(await stack.cli(['restore', stack.configFile])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('nothing was changed'),
  });
  expect((await stack.cli(['restore', join(stack.dir, 'absent')])).stderr).toContain('cannot read');
  expect((await stack.cli(['backup', stack.configFile])).stderr).toContain('is no backup');
  const { THE_LOOP_SESSION_TOKEN } = await stack.variablesOf(issue.ref);
  expect((await stack.api('/backup', {}, THE_LOOP_SESSION_TOKEN)).status).toBe(403);
  expect((await stack.session(issue.ref)).status).toBe('paused');
  expect(stack.events('backup.restored')).toHaveLength(restores);
});

test('a Redis with no room for the backup keeps its data, and the refusal says why', async () => {
  const other = await createStack({ mode: 'services' });
  const full = new Redis(other.redis.url);
  onTestFinished(() => other.close());
  onTestFinished(() => full.disconnect());
  await other.services.start('admin');
  await full.hset(keys.briefings, Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8].map((n) => [n, 'x'.repeat(2 ** 20)])));
  await other.cli(['backup', 'big.backup'], { reject: true });
  await full.hset(keys.briefings, 'later', 'kept');
  await full.config('SET', 'maxmemory', Number(/used_memory:(\d+)/.exec(await full.info('memory'))[1]) + 2 ** 22);

  expect((await other.cli(['restore', 'big.backup'])).stderr).toContain('Raise its maxmemory');
  expect([await full.hlen(keys.briefings), await full.keys(keys.staged('*'))]).toEqual([9, []]);

  // A conversation that has not changed needs no room.
  await full.del(keys.briefings);
  for (let n = 0; n < 8; n++) await full.rpush(keys.history('item'), 'x'.repeat(2 ** 20));
  await other.cli(['backup', 'big.backup'], { reject: true });
  await other.cli(['restore', 'big.backup'], { reject: true });
  expect(await full.llen(keys.history('item'))).toBe(8);
});

test('no file is written that a restore would refuse', async () => {
  await redis.zadd(keys.seen, '+inf', 'by hand');
  onTestFinished(() => void redis.zrem(keys.seen, 'by hand'));
  const before = readFileSync(file);
  expect((await stack.cli(['backup', file])).stderr).toContain(`${keys.seen} that the-loop never writes`);
  expect(readFileSync(file)).toEqual(before);
});

test("a new host takes a backup with a warning, and one with sessions of its own takes another's only by force", async () => {
  const other = await createStack({ mode: 'services' });
  onTestFinished(() => other.close());
  await other.services.start('admin');
  const foreign = join(other.dir, 'loop.backup');
  await other.cli(['backup', foreign], { reject: true });
  const issue = await stack.startIssue();
  await say(issue, 'mark-1');
  await cli('backup', file);

  expect(await other.cli(['restore', file])).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('If another installation wrote it, stop that one'),
  });
  expect((await other.session(issue.ref)).status).toBe('active');

  // As if it were taken after all that was delivered here.
  const content = JSON.parse(gunzipSync(readFileSync(foreign).subarray(BACKUP_HEADER.length)).toString());
  const later = { ...content, takenAt: Date.now() + 3_600_000 };
  writeFileSync(foreign, Buffer.concat([Buffer.from(BACKUP_HEADER), gzipSync(JSON.stringify(later))]));
  const restores = stack.events('backup.restored').length;
  expect(await stack.cli(['restore', foreign])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('seems to be of another installation'),
  });
  await say(issue, 'mark-2');
  expect(stack.events('backup.restored')).toHaveLength(restores);

  expect(await cli('restore', foreign, '--force')).toContain(`${issue.ref}: left as it is`);
  const { nodeId } = issue.comments.find(({ body }) => body === 'mark-1');
  expect(await redis.zscore(keys.seen, `github.com/${nodeId}`)).not.toBeNull();
  const { comment } = await issue.comment('mark-3');
  await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
  expect(marks(issue)).toEqual(['mark-1', 'mark-2', 'mark-3']);
});
