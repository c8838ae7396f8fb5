import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createLanes } from '../../libs/queue/lanes.ts';
import { createStore } from '../../libs/store/store.ts';
import { ADMIN_TOKEN, createStack, LABEL, type Stack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { outcomeOf } from './operator-cli.ts';

// No known input makes a decision fail, so a fault is loaded into the services. Each decision copies its record,
// for which klona asks for its type.
const FAULT = `
const { existsSync } = require('node:fs');
const { toString } = Object.prototype;
Object.prototype.toString = function () {
  const isFaulty = this?.givenUp && existsSync(__dirname + '/faulty-' + this.item?.number);
  if (isFaulty && new Error().stack.includes('klona')) throw new Error('a planted fault');
  return toString.call(this);
};`;

let stack: Stack;
beforeAll(async () => {
  stack = await createStack({ mode: 'services' });
  writeFileSync(join(stack.dir, 'fault.cjs'), FAULT);
  stack.env.NODE_OPTIONS = `--require ${join(stack.dir, 'fault.cjs')}`;
  await stack.start();
});
afterAll(() => stack.close());

const run = (...args: string[]) => outcomeOf(stack, args);
const board = (path, method = 'GET') =>
  fetch(`${stack.adminUrl}/queues/api/queues${path}`, { method, headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
const jobsOf = async (name) =>
  (await (await board(`?activeQueue=${name}`)).json()).queues.find((queue) => queue.name === name).jobs;
const noticesOf = (issue) => issue.posted().filter(({ body }) => body.includes('deliveries retry'));

async function whileFaulty<Result>({ number }, act: () => Promise<Result>) {
  // The webhook of our own notice would meet the fault too.
  const release = stack.github.hang({ method: 'POST', path: /\/comments$/ });
  writeFileSync(join(stack.dir, `faulty-${number}`), '');
  return act().finally(() => {
    rmSync(join(stack.dir, `faulty-${number}`));
    release();
  });
}

/** Resolves with the comment, and the id under which it was set aside. */
function commentInVain(issue, text, options = {}) {
  return whileFaulty(issue, async () => {
    const { comment } = await issue.comment(text, options);
    const { entry_id: id } = await stack.logged('dispatch.error', { comment_id: comment.nodeId });
    return { comment, id };
  });
}

/** Its announcement has come back by webhook, and its inbox is empty. */
async function quietIssue() {
  const issue = await stack.startIssue();
  await stack.logged('routing.dropped', { work_item: issue.ref, reason: 'self-authored' });
  // The agent is awake already, but this is answered after all that was queued before it.
  await stack.api('/sessions/wake', { ref: issue.ref });
  return issue;
}

test('a comment that cannot be decided is shown, its author is told, and the command in the notice delivers it once', async () => {
  const issue = await quietIssue();
  const { comment, id } = await commentInVain(issue, 'Round the total once.');
  const notice = await until('the notice', () => noticesOf(issue)[0]);
  expect(notice.body).toContain(comment.url);
  expect(notice.body).not.toContain('Round the total');

  expect(await run('status')).toContain('1 message set aside');
  expect(await run('deliveries', 'list')).toMatch(
    new RegExp(`${id}.*${issue.ref}.*set-aside.*Round the total.*planted`),
  );
  expect(await run('explain', comment.url)).toMatch(new RegExp(`Now: It was set aside.*planted fault\\n.*retry ${id}`));
  expect(await run('explain', issue.ref)).toContain('1 message set aside');
  expect(await run('deliveries', 'release', id)).toMatch(/^1: .*set aside; `deliveries retry`/);

  await issue.comment('A later comment.');
  await stack.received(issue.ref, 'A later comment.');
  const command = /`the-loop (deliveries retry \w+)`/.exec(notice.body)[1].split(' ');
  const outcomes = await Promise.all([run(...command), run(...command)]);
  expect(outcomes.toSorted()).toEqual([expect.stringMatching(/^0: .*queued again/), expect.stringMatching(/^1: /)]);
  await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
  await issue.comment('The last comment.');
  await stack.received(issue.ref, 'The last comment.');
  expect(stack.agents.text(issue.ref).match(/Round the total once/g)).toHaveLength(1);
  expect(await run('explain', comment.url)).toContain('Now: It was delivered');
  expect(await run('status')).not.toContain('set aside');
});

test('Bull Board replays one, which is set aside again without a second notice, and removes it', async () => {
  const issue = await quietIssue();
  const { comment, id } = await commentInVain(issue, 'Never to arrive.');
  expect(await jobsOf('set-aside')).toMatchObject([
    { id, failedReason: 'a planted fault', data: { workItem: issue.ref, link: comment.url } },
  ]);

  await until('the notice to come back', () => stack.events('routing.dropped', { work_item: issue.ref })[1]);

  const again = await whileFaulty(issue, async () => {
    expect((await board(`/set-aside/${id}/retry`, 'PUT')).status).toBe(204);
    return until('a second failure', () => stack.events('dispatch.error', { comment_id: comment.nodeId })[1]);
  });
  expect((await board(`/set-aside/${again.entry_id}/clean`, 'PUT')).status).toBe(204);
  expect(await jobsOf('set-aside')).toEqual([]);
  await stack.logged('delivery.drop_requested', { comment_id: comment.nodeId, actor: 'bull-board' });
  expect(await run('explain', comment.url)).toMatch(/no longer kept.*Post it again/s);

  await until('the word that it was dropped', () =>
    issue.posted().some(({ body }) => body.includes(`dropped [this comment](${comment.url})`)),
  );
  // Notices are posted in order, so a second one would have come before this.
  expect((await stack.api('/sessions/comment', { ref: issue.ref, body: 'Done.' })).body.outcome).toBe('posted');
  expect(noticesOf(issue)).toHaveLength(1);
  expect(stack.agents.text(issue.ref)).not.toContain('Never to arrive.');
  expect((await (await board('/../redis/stats')).json()).version).toMatch(/^\d/);
});

test('a start that left no record is found by its work item, and an outsider is not told', async () => {
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  const outsider = await commentInVain(issue, 'Me too.', { by: 'outsider' });
  expect(await run('deliveries', 'drop', outsider.id)).toMatch(/^0: .*dropped/);
  const { comment } = await commentInVain(issue, 'the-loop start');
  await until('the notice', () => noticesOf(issue)[0]);
  expect(noticesOf(issue).map(({ body }) => body)).toEqual([expect.stringContaining(comment.url)]);

  expect((await stack.api('/deliveries?ref=acme/shop%23999')).body).toEqual([]);
  expect(await run('deliveries', 'retry', '--work-item', issue.url)).toMatch(/^0: .*queued again/);
  await stack.logged('dispatch.succeeded', { work_item: issue.ref });
});

test("an operator's request that cannot be decided fails at once, and is listed", async () => {
  const issue = await quietIssue();
  expect(await whileFaulty(issue, () => run('sessions', 'pause', issue.ref))).toMatch(
    /^[12]: .*set it aside.*deliveries list/,
  );
  expect((await stack.api('/deliveries')).body).toMatchObject([
    { workItem: issue.ref, state: 'set-aside', reason: 'inbox', excerpt: expect.stringContaining('"pause"') },
  ]);
  expect(await run('deliveries', 'drop', '--work-item', issue.ref)).toMatch(/^0: .*dropped/);
  expect((await stack.session(issue.ref)).status).toBe('active');
});

test('an entry that cannot be read is listed, stays when a retry cannot read it either, and can be dropped', async () => {
  const redis = new Redis(stack.redis.url);
  const store = createStore(redis);
  await store.write((transaction) => createLanes(store).inbox.appendStored(transaction, 'nobody', '{"torn'));
  const entry = await until('the entry', async () => (await stack.api('/deliveries')).body[0]);
  redis.disconnect();
  expect(entry).toMatchObject({ workItem: '', state: 'set-aside', excerpt: '{"torn' });
  expect(await jobsOf('set-aside')).toMatchObject([{ id: entry.id, externalUrl: { href: '/' } }]);

  expect(await run('deliveries', 'retry', entry.id)).toMatch(/^1: .*stays set aside.*not JSON.*deliveries drop/);
  expect((await board(`/set-aside/${entry.id}/retry`, 'PUT')).status).toBe(409);
  expect((await stack.api('/deliveries/drop', { id: entry.id })).body.exitCode).toBe(0);
  expect((await stack.api('/deliveries')).body).toEqual([]);
});

test.each([
  [502, 'failed'],
  [401, 'blocked'],
])('Bull Board shows a notice that meets a %i as %s, until it is posted', async (status, reason) => {
  const issue = await quietIssue();
  const mend = stack.github.fail({ method: 'POST', path: /\/comments$/, status, times: Infinity });
  await stack.api('/sessions/control', { ref: issue.ref, verb: 'pause' });
  const job = await until('a stuck notice', async () => (await jobsOf('stuck-notices'))[0]).finally(mend);
  expect(job).toMatchObject({ data: { workItem: issue.ref, reason }, failedReason: expect.stringMatching(/\w/) });
  expect((await board(`/stuck-notices/${job.id}/clean`, 'PUT')).status).toBe(405);
  await until('the notice', () => issue.posted().some(({ body }) => body.includes('pause')));
  await until('the job to go', async () => (await jobsOf('stuck-notices')).length === 0);
});
