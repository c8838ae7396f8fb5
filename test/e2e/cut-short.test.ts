import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { hookedRouting } from '../support/agent/hooked-harness.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

const stack = await startStack({ config: ({ logDir }) => ({ routing: hookedRouting(logDir) }) });
afterAll(() => stack.close());

const notices = (issue, words: string) => issue.posted().filter(({ body }) => body.includes(words));
const explain = async ({ ref }) => (await stack.api(`/explain?target=${encodeURIComponent(ref)}`)).body;
const kill = async ({ ref }) => stack.tmux.run('kill-session', '-t', `=${(await stack.session(ref)).tmuxTarget}`);

async function deliver(issue, text: string) {
  const { comment } = await issue.comment(text);
  await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
}

/** A ticket's notices are posted in order, so once this one is there, no earlier one is still to come. */
async function flushNotices(issue) {
  await issue.comment('the-loop pause\nthe-loop resume');
  await until('the refusal', () => notices(issue, 'more than one command').length > 0);
}

test.concurrent('each comment whose turn stops at a model error is answered once', async () => {
  const issue = await stack.startIssue();
  for (const count of [1, 2]) {
    await deliver(issue, 'AGENT-FAIL');
    await until('the notice', () => notices(issue, '(`server_error`)').length >= count);
  }
  await deliver(issue, 'the-loop start');
  expect(stack.events('session.turn_failed', { work_item: issue.ref, error: 'server_error' })).toHaveLength(2);
  expect(await explain(issue)).toMatchObject({
    summary: expect.stringContaining('stopped at an error'),
    next: [expect.stringContaining('comment again')],
  });
  await deliver(issue, 'try again');
  await until('the error to pass', async () => (await explain(issue)).next.length === 0);
  await flushNotices(issue);
  expect(notices(issue, '(`server_error`)')).toHaveLength(2);
});

test.concurrent('a death is told in the middle of a turn, and not after an interrupted one', async () => {
  const issue = await stack.startIssue({ body: 'AGENT-HANG' });
  // Only Claude Code's status file tells of an interruption.
  const [{ env, identity, session: sessionId }] = stack.agents.starts(issue.ref);
  const status = { sessionId, status: 'idle', startedAt: Date.now(), statusUpdatedAt: Date.now() + 1 };
  const ownPid = identity.split(' ')[1] ?? identity;
  mkdirSync(join(env.HOME, '.claude/sessions'), { recursive: true });
  writeFileSync(join(env.HOME, `.claude/sessions/${ownPid}.json`), JSON.stringify(status));
  await until('the end of the turn', async () => (await stack.session(issue.ref)).state === 'idle');
  await kill(issue);
  await stack.logged('session.died', { work_item: issue.ref });
  await deliver(issue, 'AGENT-HANG');
  await kill(issue);
  await until('the notice', () => notices(issue, 'middle of a turn').length > 0);
  await deliver(issue, 'carry on');
  expect(stack.agents.starts(issue.ref).map(({ resumed }) => resumed)).toEqual([false, true, true]);
  await flushNotices(issue);
  expect(notices(issue, 'middle of a turn')).toHaveLength(1);
});
