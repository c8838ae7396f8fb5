import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createOrigin } from '../support/git.ts';
import { LABEL, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { outcomeOf } from './operator-cli.ts';

let stack: Stack;
let repo: Stack['repo'];
beforeAll(async () => {
  // A set-up waits while the file `slow` exists, which keeps a spawn in flight.
  const setup = (logDir) => [
    `touch ${logDir}/began-$(basename "$PWD"); while [ -e ${logDir}/slow ]; do sleep 0.05; done`,
  ];
  stack = await startStack({
    mode: 'services',
    config: ({ logDir }) => ({ routing: { spawnWorkdir: undefined, workspace: { setup: setup(logDir) } } }),
  });
  repo = stack.github.createRepo('acme/cloned', { cloneUrl: await createOrigin(stack.dir) });
});
afterAll(() => stack?.close());

const reset = (...args: string[]) => outcomeOf(stack, ['sessions', 'reset', ...args]);

test('--all with no work items is logged, unless it is a dry run', async () => {
  expect(await reset('--all', '--dry-run')).toMatch(/^1: nothing to reset/);
  expect(await reset('--all')).toMatch(/^1: nothing to reset/);
  await stack.logged('session.reset');
  expect(stack.events('session.reset')).toMatchObject([{ found: false }]);
});

test.concurrent('a dry run names the uncommitted work, and a reset among unknown items removes it', async () => {
  const issue = await stack.startIssue({}, repo);
  const { cwd } = await stack.session(issue.ref);
  writeFileSync(join(cwd, 'draft.txt'), 'unsaved');
  expect(await reset(issue.ref, '--dry-run')).toMatch(
    new RegExp(`^0: .*would remove the workspace checkout ${cwd}\n.*would set aside unsaved work: .*draft.txt`, 's'),
  );
  expect(existsSync(join(cwd, 'draft.txt'))).toBe(true);
  expect(await reset('acme/cloned#900', issue.ref)).toMatch(/^1: .*#900: nothing to reset.*reset 1 work item$/s);
  expect(existsSync(cwd)).toBe(false);
});

test.concurrent('refs with a NUL or a leading dash are refused', async () => {
  expect(await reset('--work-item=-rf/cloned#1')).toMatch(/^2: .*invalid/);
  for (const ref of ['acme/cloned\0#1', 'acme/cloned#1\0', '--all', 'acme/..#1'])
    expect((await stack.api('/sessions/reset', { ref })).status).toBe(400);
});

test.concurrent('a reset accounts for a long backlog', async () => {
  const issue = await stack.startIssue({}, repo);
  await issue.comment('the-loop pause');
  await Promise.all(Array.from({ length: 250 }, (_, index) => issue.comment(`held ${index}`)));
  await until('the backlog', async () => (await stack.session(issue.ref)).queued === 250);
  expect(await reset(issue.ref)).toMatch(/^0: .* 250 /s);
  await until('each to be logged', () => stack.events('dispatch.dropped', { work_item: issue.ref }).length === 250);
});

test('neither a spawn in flight nor its redelivered webhook outlives a reset', async () => {
  writeFileSync(join(stack.logDir, 'slow'), '');
  const issue = repo.openIssue({ labels: [LABEL] });
  const { delivery } = await issue.comment('the-loop start');
  await until('the set-up', () => readdirSync(stack.logDir).some((name) => name.endsWith(`-${issue.number}`)));
  const resetting = reset(issue.ref);
  await until('the close', async () => (await stack.session(issue.ref)).status === 'closed');
  rmSync(join(stack.logDir, 'slow'));
  expect(await resetting).toMatch(/^0: .*removed the workspace checkout/s);
  await stack.github.deliver(delivery, { newGuid: true });
  const { comment } = await issue.comment('anyone there?');
  await stack.logged('dispatch.dropped', { comment_id: comment.nodeId });
  expect([stack.agents.starts(issue.ref), await stack.session(issue.ref)]).toEqual([[], undefined]);
});

test('with --all, an item that fails strands no other, foreign keys stay, and a respawn is warned of', async () => {
  const sound = await stack.startIssue({}, repo);
  const redis = new Redis(stack.redis.url);
  await redis.mset('theirs', 'kept', 'the-loop:theirs', 'kept');
  await stack.services.start('tmux-runner#2', { THE_LOOP_RUNNER_NAME: 'gone' });
  await until('the second runner', async () => (await stack.api('/runners')).body.length === 2);
  const stuck = await stack.startIssue({}, repo);
  await stack.services.kill('tmux-runner#2', 'SIGTERM');
  stack.configure({ routing: { control: { requireStartCommand: false } } });
  await until('the warning', async () =>
    JSON.stringify((await stack.api('/sessions/reset', { all: true, dryRun: true })).body).includes('respawn'),
  );
  const outcome = await reset('--all');
  const foreign = await redis.mget('theirs', 'the-loop:theirs');
  redis.disconnect();
  expect(outcome).toMatch(
    new RegExp(`^1: .*${sound.ref}: ended a live session.*${stuck.ref}: its runner has not`, 's'),
  );
  expect(outcome).toMatch(/warning: routing.control.requireStartCommand is off/);
  expect(foreign).toEqual(['kept', 'kept']);
});
