import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { agentHarness } from '../support/agent/agent-log.ts';
import { ADMIN_TOKEN, createStack, LABEL, type Stack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { pythonFiles, STARTED_AT, slugOf, started } from './python-files.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await createStack();
});
afterAll(() => stack.close());

/** An issue that the Python tool started long ago, with a state directory of its own. */
async function oldIssue() {
  const issue = stack.repo.openIssue({ labels: [LABEL], at: '2026-03-02T09:00:00Z' });
  const start = await issue.comment('the-loop start', { webhook: false, at: STARTED_AT });
  const files = pythonFiles(join(stack.dir, `python-${issue.number}`));
  const said = (text: string) => issue.comment(text, { webhook: false, at: '2026-03-02T10:00:00Z' });
  const run = (...flags: string[]) => stack.cli(['import', files.root, ...flags]);
  return { issue, ref: issue.ref, start, files, said, run };
}

async function runOldAgent(ref: string) {
  const { command, args } = agentHarness(stack.logDir);
  const name = `loop-${slugOf(ref)}`;
  const agent = [command, ...args.slice(0, 3), '--session', slugOf(ref)];
  await stack.tmux.run('new-session', '-d', '-s', name, '-e', `THE_LOOP_WORK_ITEM=${ref}`, ...agent);
  await until('the old agent', async () => /^>/m.test(await stack.tmux.screen(name)));
  return name;
}

/** An adoption does not wait for the thread, which is what tells old comments from new ones. */
const threadIsRead = () =>
  until('the thread', async () => {
    const metrics = await fetch(`${stack.adminUrl}/metrics`, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
    return (await metrics.text()).includes('the_loop_queue_depth{queue="lookups"} 0');
  });

test('a running session is adopted: it gets pending and new comments, and no briefing or old comment', async () => {
  const { issue, ref, start, files, said, run } = await oldIssue();
  const old = [start, await said('seen'), await said('abandoned'), await said('sent')];
  const [startId, seen, abandoned, sent] = old.map(({ comment }) => comment.nodeId);
  const pending = await said('still waiting');
  files.portable(ref, {
    control: started(ref),
    poll: {
      seenComments: [startId, seen],
      commentAttempts: { [sent]: 1, [pending.comment.nodeId]: 1 },
      gaveUp: { comments: [abandoned], version: '11.2.0' },
    },
  });
  files.local(ref, { recentDeliveries: [`poll-comment-${sent}`] });
  const name = await runOldAgent(ref);

  expect((await run('--dry-run')).stdout).toMatch(/4 settled, 1 pending\nwould import 1 work item$/);
  expect(existsSync(stack.stateRoot)).toBe(false);
  expect(await run()).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/imported 1 work item$/) });
  expect((await stack.cli(['status'])).exitCode).toBe(1);
  await stack.start();
  await stack.logged('session.respawn_averted', { work_item: ref });

  for (const { delivery } of [...old, pending]) await stack.github.deliver(delivery);
  await issue.comment('brand new');
  await stack.received(ref, 'brand new');
  const text = stack.agents.text(ref);
  expect(text.match(/^(seen|abandoned|sent|still waiting|brand new)$/gm)).toEqual(['still waiting', 'brand new']);
  expect(text).not.toContain('Something needs doing');
  expect(await run()).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/already known\nimported 0 work items$/),
  });
  expect([stack.agents.starts(ref).length, issue.posted().length]).toEqual([1, 0]);

  await stack.tmux.run('kill-session', '-t', `=${name}`);
  await issue.comment('after its death');
  await stack.received(ref, 'after its death');
  expect(stack.agents.starts(ref)[1]).toMatchObject({ resumed: true, session: slugOf(ref), cwd: files.root });
});

test('with no ledger the whole thread is old, and a paused session stays paused', async () => {
  const { issue, ref, start, files, said, run } = await oldIssue();
  const old = await said('old news');
  files.portable(ref, { control: { ...started(ref), command: 'pause' } });
  files.local(ref, { status: 'paused' });
  await runOldAgent(ref);
  await stack.start();
  expect((await run('--dry-run')).stdout).toContain('would import');
  expect(await stack.session(ref)).toBeUndefined();
  await run();
  await stack.logged('session.respawn_averted', { work_item: ref });
  await threadIsRead();
  for (const { delivery } of [start, old]) await stack.github.deliver(delivery);
  await issue.comment('while paused');
  expect((await stack.session(ref)).status).toBe('paused');
  await issue.comment('the-loop resume');
  await stack.received(ref, 'while paused');
  expect(stack.agents.text(ref)).not.toContain('old news');
});

test("the Python tool's tombstone keeps an old start from coming back, and a new start works", async () => {
  const { issue, ref, start, files, run } = await oldIssue();
  files.portable(ref, { sealed: true });
  files.write(`sessions/control/${slugOf(ref)}.json`, started(ref));
  await stack.start();
  await run();
  await stack.github.deliver(start.delivery);
  await stack.logged('control.rejected', { work_item: ref, reason: 'stale' });
  await issue.comment('the-loop start');
  await stack.received(ref, ref);
});

test('a record with no tmux name spawns at the next comment, and one failure strands no other item', async () => {
  const { issue, ref, files, run } = await oldIssue();
  files.local('github:acme/gone#1');
  files.local('github:acme/other#1', { harness: 'unheard-of' });
  files.local(ref, { tmuxTarget: '', harnessSessionId: '', runner: 'process' });
  await stack.start();
  expect((await run('--dry-run')).stdout).toMatch(/gone#1 +failed\n.*404.*\nwould import 1 work item$/s);
  const { exitCode, stdout } = await run();
  expect(exitCode).toBe(1);
  expect(stdout).toMatch(/gone#1 +failed\n.*404.*\n.*other#1 +failed\n.*routing.harnesses\n.*\nimported 1 work item$/);
  await issue.comment('wake up', { at: Date.now() + 2000 });
  await stack.received(ref, 'wake up');
  expect(await stack.tmux.sessions()).toContain(`loop-${slugOf(ref)}`);
});

test('an item that was reset stays reset', async () => {
  const { ref, files, run } = await oldIssue();
  files.portable(ref, { control: started(ref), poll: {} });
  files.local(ref);
  await stack.start();
  await run();
  expect((await stack.api('/sessions/reset', { refs: [ref] })).status).toBe(200);
  expect((await run()).stdout).toMatch(/stays reset\nimported 0 work items$/);
  expect(await stack.session(ref)).toBeUndefined();
});

test('a folder that holds no state is exit 2', async () => {
  expect(await stack.cli(['import', stack.workdir])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('state.root'),
  });
});
