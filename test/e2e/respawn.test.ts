import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { agentHarness } from '../support/agent/agent-log.ts';
import { ADMIN_TOKEN, createStack, LABEL, type Stack, WEBHOOK_SECRET } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await createStack({
    config: { routing: { passEnv: ['INHERITED', 'THE_LOOP_ADMIN_TOKEN'], tmux: { commandTimeoutSeconds: 3 } } },
    env: { INHERITED: 'yes' },
  });
  // While the flag file exists, the agent leaves an interactive shell behind: under the wrapper's own name,
  // and later than the look that follows a delivery.
  const { command, args, resumeArgs } = agentHarness(stack.logDir);
  const wrap = (list) => [
    '-c',
    `"$@"; s=$?; [ -e ${stack.logDir}/leave-shell ] && sleep 0.5 && exec sh; exit $s`,
    'sh',
    command,
    ...list,
  ];
  stack.configure({
    routing: { harnesses: { scripted: { command: 'sh', args: wrap(args), resumeArgs: wrap(resumeArgs) } } },
  });
  await stack.start();
});
afterAll(() => stack.close());

const nameOf = (issue) => `loop-github-acme-shop-${issue.number}`;
const isDead = (issue) =>
  until('the death to be noticed', async () => (await stack.session(issue.ref)).status === 'dead');
const serverPid = async () => Number((await stack.tmux.run('list-sessions', '-F', '#{pid}')).split('\n')[0]);

async function expectResumedWith(issue, text: string) {
  const { comment } = await issue.comment(text);
  await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
  const [first, second, ...more] = stack.agents.starts(issue.ref);
  expect([second.resumed, second.session, more]).toEqual([true, first.session, []]);
  expect(stack.agents.text(issue.ref).split(text)).toHaveLength(2);
  await stack.logged('session.announced', { work_item: issue.ref });
  expect(issue.posted()).toHaveLength(1);
}

test('an agent has its ref and token, and none of our secrets, nor has the tmux server', async () => {
  const issue = await stack.startIssue();
  const [{ env }] = stack.agents.starts(issue.ref);
  expect(env).toMatchObject({
    THE_LOOP_WORK_ITEM: issue.ref,
    THE_LOOP_SESSION_TOKEN: expect.any(String),
    INHERITED: 'yes',
  });
  const everything = JSON.stringify(env) + (await stack.tmux.run('show-environment', '-g'));
  for (const secret of [WEBHOOK_SECRET, ADMIN_TOKEN]) expect(everything).not.toContain(secret);

  await stack.tmux.run('set-environment', '-g', 'THE_LOOP_ADMIN_TOKEN', ADMIN_TOKEN);
  expect(stack.agents.starts((await stack.startIssue()).ref)[0].env).not.toHaveProperty('THE_LOOP_ADMIN_TOKEN');
});

describe.concurrent('when the name is free or taken', () => {
  test('a killed session is listed as dead, and the next comment resumes its conversation', async () => {
    const issue = await stack.startIssue();
    await stack.tmux.run('kill-session', '-t', `=${nameOf(issue)}`);
    await isDead(issue);
    await expectResumedWith(issue, 'after the kill');
  });

  test('an agent whose session was renamed is found again, not spawned twice', async () => {
    const issue = await stack.startIssue();
    await stack.tmux.run('rename-session', '-t', `=${nameOf(issue)}`, 'my-own-name');
    await issue.comment('under another name');
    await stack.received(issue.ref, 'under another name');
    expect(stack.agents.starts(issue.ref)).toHaveLength(1);
  });

  test('a dead pane is not pasted into, but cleared', async () => {
    const issue = await stack.startIssue();
    await issue.comment('AGENT-EXIT');
    await isDead(issue);
    await expectResumedWith(issue, 'after the exit');
  });

  test("a stranger's live session under the name is refused and survives", async () => {
    const issue = stack.repo.openIssue({ labels: [LABEL] });
    await stack.tmux.run('new-session', '-d', '-s', nameOf(issue), 'cat');
    await issue.comment('the-loop start');
    await stack.logged('poll.giveup_reported', { work_item: issue.ref });
    expect(stack.events('session.spawn_failed', { work_item: issue.ref })[0].error).toContain(
      `kill-session -t =${nameOf(issue)}`,
    );
    await issue.comment('the-loop cleanup');
    await stack.logged('session.closed', { work_item: issue.ref });
    expect(await stack.tmux.screen(nameOf(issue))).not.toContain('the-loop');
    expect(stack.agents.starts(issue.ref)).toEqual([]);
  });

  test('a live session of the same work item is delivered into, not spawned over', async () => {
    const issue = await stack.startIssue();
    const forget = ['set-option', '-p', '-t', `=${nameOf(issue)}:`, '@epoch', 'unknown'];
    await stack.tmux.run(...forget, ';', 'rename-session', '-t', `=${nameOf(issue)}`, `away-${issue.number}`);
    await isDead(issue);
    await stack.tmux.run('rename-session', '-t', `=away-${issue.number}`, nameOf(issue));
    await issue.comment('still the same agent');
    await stack.received(issue.ref, 'still the same agent');
    await stack.logged('session.respawn_averted', { work_item: issue.ref });
    expect(stack.agents.starts(issue.ref)).toHaveLength(1);
  });
});

test('a dead session that cannot be cleared is one error and one notice, with no retries', async () => {
  const issue = await stack.startIssue();
  await issue.comment('AGENT-EXIT');
  await isDead(issue);
  // From here on, kill-session does nothing.
  await stack.tmux.run('set-option', '-s', 'command-alias[99]', 'kill-session=list-panes');
  const { comment } = await issue.comment('has nowhere to go');
  await stack.logged('poll.giveup_reported', { work_item: issue.ref });
  await stack.tmux.run('set-option', '-s', '-u', 'command-alias[99]');
  expect(stack.events('dispatch.dropped', { comment_id: comment.nodeId })).toMatchObject([
    { reason: 'session-occupied', level: 'error' },
  ]);
  expect(stack.events('dispatch.failed', { comment_id: comment.nodeId })).toMatchObject([{ will_retry: false }]);
});

test('a shell that the agent left behind is never pasted into', async () => {
  const issue = await stack.startIssue();
  writeFileSync(join(stack.logDir, 'leave-shell'), '');
  await issue.comment('AGENT-EXIT');
  await isDead(issue);
  rmSync(join(stack.logDir, 'leave-shell'));
  await expectResumedWith(issue, `touch ${stack.logDir}/executed`);
  expect(existsSync(join(stack.logDir, 'executed'))).toBe(false);
});

test('a conversation that cannot be resumed is replaced by one fresh, briefed session', async () => {
  const issue = await stack.startIssue({ body: 'The task.' });
  await issue.comment('heard before');
  await stack.received(issue.ref, 'heard before');
  const [{ session }] = stack.agents.starts(issue.ref);
  await stack.tmux.run('kill-session', '-t', `=${nameOf(issue)}`);
  for (const path of readdirSync(stack.logDir, { recursive: true }))
    if (path.includes(session)) rmSync(join(stack.logDir, path));

  await issue.comment('still pending');
  await stack.received(issue.ref, 'still pending');
  const [briefing, message, ...more] = stack.agents.submits(issue.ref).slice(2);
  expect(briefing.text).toMatch(/The task\.[\s\S]*Redelivered[\s\S]*heard before/);
  expect([briefing.text.includes('still pending'), message.text.includes('still pending'), more]).toEqual([
    false,
    true,
    [],
  ]);
  expect(stack.agents.failedStarts(issue.ref)).toHaveLength(1);
  await until('the note', () => issue.posted().some(({ body }) => body.includes('could not be resumed')));
});

test('a tmux that does not answer counts as live: nothing is respawned, and the comment arrives once', async () => {
  const issue = await stack.startIssue();
  const pid = await serverPid();
  process.kill(pid, 'SIGSTOP');
  try {
    await issue.comment('through the freeze');
    await stack.logged('dispatch.failed', { work_item: issue.ref, will_retry: true });
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  await stack.logged('dispatch.succeeded', { work_item: issue.ref, via: 'paste' });
  await stack.received(issue.ref, 'through the freeze');
  expect(stack.agents.submits(issue.ref)).toHaveLength(2);
  expect(stack.agents.starts(issue.ref)).toHaveLength(1);
});

test('after a reboot, the conversation is resumed, also when the probe after the resume goes unanswered', async () => {
  const issue = await stack.startIssue();
  await stack.logged('session.announced', { work_item: issue.ref });
  await stack.cli(['stop']);
  await stack.tmux.stop();
  await stack.start();
  const resumed = expectResumedWith(issue, 'after the reboot');
  await until('the resume', () => stack.agents.starts(issue.ref).length === 2);
  const pid = await serverPid();
  process.kill(pid, 'SIGSTOP');
  await until(
    'a probe',
    () =>
      stack.events('dispatch.held', { work_item: issue.ref, reason: 'tmux-away' })[0] ??
      stack.events('session.respawned', { work_item: issue.ref })[0],
  ).finally(() => process.kill(pid, 'SIGCONT'));
  await resumed;
  expect(stack.events('session.resume_failed', { work_item: issue.ref })).toEqual([]);
});
