import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { outcomeOf } from '../admin/operator-cli.ts';
import { ADMIN_TOKEN, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack();
});
afterAll(() => stack.close());

const run = (...args: string[]) => outcomeOf(stack, args);
const get = (path: string) => fetch(stack.adminUrl + path, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });

test('an operator starts a session, holds, drops and releases messages, and closes it', async () => {
  const issue = stack.repo.openIssue({});
  expect(await run('sessions', 'start', '--work-item', issue.url)).toMatch(/^0: .*started/);
  expect(await run('sessions', 'pause', '--work-item', issue.ref, '--no-comment')).toMatch(/^0: .*paused/);
  const { comment } = await issue.comment('unwanted words');
  await stack.logged('dispatch.held', { comment_id: comment.nodeId });
  expect(await run('sessions', 'reply', issue.ref, '--text', 'wanted reply')).toMatch(/^0: .*waits until/);
  expect(await run('explain', comment.url)).toMatch(/^0: .*It is waiting.*paused.*sessions resume/s);
  const [first, second] = JSON.parse((await stack.cli(['deliveries', 'list', '--format', 'json'])).stdout);
  expect(await run('deliveries', 'drop', first.id)).toMatch(/^0: .*dropped/);
  expect(await run('deliveries', 'release', second.id)).toMatch(/^0: .*released/);
  await stack.received(issue.ref, 'wanted reply');
  expect(stack.agents.text(issue.ref)).not.toContain('unwanted words');
  expect(await run('sessions', 'close', issue.ref, '--kill-tmux')).toMatch(/^0: .*ended a live session/s);
  expect(await (await get('/metrics')).text()).toContain('the_loop_sessions{state="closed"} 1');
  expect(await run('sessions', 'attach', issue.ref)).toMatch(/^1: .*sessions start/);
  expect(await run('explain', `${issue.url}#issuecomment-99999999`)).toContain('never received');
});

test('a start that fails says why, and its retry is counted', async () => {
  const issue = stack.repo.openIssue({ body: 'The task.' });
  writeFileSync(join(stack.logDir, 'broken'), '');
  const outcome = await run('sessions', 'start', issue.ref);
  rmSync(join(stack.logDir, 'broken'));
  expect(outcome).toMatch(/^1: .*could not be started/);
  expect((await stack.api('/attention')).body).toContainEqual(
    expect.objectContaining({ workItem: issue.ref, kind: 'given-up' }),
  );
  expect(await run('deliveries', 'retry', '--work-item', issue.ref)).toMatch(/^0: .*late/);
  await stack.logged('dispatch.succeeded', { work_item: issue.ref });
  const metrics = await (await get('/metrics')).text();
  expect(metrics).toContain('the_loop_give_ups_total 1');
  for (const queue of ['inbox', 'outbox', 'pulls', 'checks', 'alerts'])
    expect(metrics).toContain(`the_loop_queue_depth{queue="${queue}"}`);
  expect(metrics).toMatch(/^the_loop_github_created_last_hour [1-9]/m);
  expect(metrics).toMatch(/latency_seconds_bucket\{le="\+Inf"\} [1-9]/);
});

test('a reset checks its selectors, previews, forgets, and yields only to a newer start', async () => {
  const issue = await stack.startIssue();
  await stack.logged('session.announced', { work_item: issue.ref });
  const reset = (...args: string[]) => run('sessions', 'reset', ...args);
  const foreign = join(stack.stateRoot, 'notes.json');
  writeFileSync(foreign, '{}');
  expect(await reset()).toMatch(/^2: .*bare reset/);
  expect(await reset('--all', '--work-item', issue.ref)).toMatch(/^2: .*mutually exclusive/);
  expect(await reset('--work-item', issue.ref, '--work-item', '../../etc#1')).toMatch(/^2: .*invalid/);
  expect(await reset('--work-item', issue.ref, '--dry-run')).toMatch(/^0: .*would reset 1 work item$/s);
  expect(stack.events('session.reset')).toEqual([]);

  const log = readFileSync(stack.eventLog);
  expect(await reset('--work-item', issue.ref, '--work-item', issue.url)).toMatch(
    /^0: .*ended a live session.*reset 1 work item$/s,
  );
  expect(await stack.session(issue.ref)).toBeUndefined();
  expect(await reset('--work-item', issue.ref)).toContain(`1: ${issue.ref}: nothing to reset`);
  expect(await reset('--all')).not.toContain(`${issue.ref}:`);
  await stack.logged('session.reset', { work_item: issue.ref, found: false });
  expect(readFileSync(stack.eventLog).subarray(0, log.length).equals(log)).toBe(true);
  expect([issue.posted().length, existsSync(foreign)]).toEqual([1, true]);

  await issue.comment('the-loop start', { at: new Date(Date.now() - 60_000) });
  await stack.logged('dispatch.dropped', { work_item: issue.ref, reason: 'before-reset' });
  await issue.comment('the-loop start');
  await until('a new agent', () => stack.events('session.spawned', { work_item: issue.ref }).length === 2);
});

test('a work item that is started but has no session needs a person', async () => {
  const issue = await stack.startIssue();
  expect(await run('sessions', 'close', issue.ref)).toMatch(/^0: /);
  expect((await stack.api('/attention')).body).toContainEqual(
    expect.objectContaining({ workItem: issue.ref, kind: 'armed-without-session' }),
  );
});

test('the API describes itself, to those with the token', async () => {
  expect((await (await get('/api/openapi.json')).json()).paths).toHaveProperty(['/api/v1/sessions/reset']);
  expect((await fetch(`${stack.adminUrl}/metrics`)).status).toBe(401);
});

test('events --follow prints each line once across rotations', async () => {
  const own = await startStack({ config: { eventLog: { maxBytes: 1, keepFiles: 99 } } });
  const follower = own.cli([
    'events',
    '--follow',
    '--format',
    'jsonl',
    '--type',
    'service.started',
    '--type',
    'session.reset',
  ]);
  let printed = '';
  follower.stdout.on('data', (chunk) => {
    printed += chunk;
  });
  try {
    await until('the earlier lines', () => printed.includes('service.started'));
    await own.api('/sessions/reset', { refs: ['acme/shop#901', 'acme/shop#902'] });
    await until('both resets', () => printed.includes('#901') && printed.includes('#902'));
    expect(printed.match(/session\.reset/g)).toHaveLength(2);
    expect(existsSync(`${own.eventLog}.000002`)).toBe(true);
  } finally {
    follower.kill();
    await own.close();
  }
});
