import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { sessionSuite } from './support/session-suite.ts';

const shared = sessionSuite('claude');

/** Starts a turn whose tool call lasts until the returned function is called. */
async function beginLongTurn(name: string) {
  const { stack, issue } = shared();
  const pipe = join((await stack.session(issue.ref)).cwd, name);
  execaSync('mkfifo', [pipe]);
  await issue.comment(`MOCK-RUN[cat ${name}]`);
  await stack.sessionIs(issue, 'working', ({ state, queued }) => state === 'working' && queued === 0);
  await stack.told(issue, `cat ${name}`);
  return () => writeFileSync(pipe, 'over\n');
}

const mailIsQueued = () =>
  until('the mail', () =>
    readdirSync(join(shared().stack.stateRoot, 'agents'), { recursive: true }).some((path) => path.endsWith('queued')),
  );

test('a comment steers a running turn, with no typing', async () => {
  const { stack, issue, heard } = shared();
  const finish = await beginLongTurn('first-pipe');
  const { comment } = await issue.comment('(steer 0)');
  await mailIsQueued();
  finish();
  await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId, via: 'mailbox' });
  await stack.settled(issue);
  expect(heard('steer')).toEqual(['(steer 0)']);
  expect(stack.model.requests.at(-1).news).toMatch(/tool_result[\s\S]*\(steer 0\)/);
});

test('one that was queued but unread when the agent died is delivered after the respawn', async () => {
  const { stack, issue, heard } = shared();
  await beginLongTurn('second-pipe');
  const { comment } = await issue.comment('(unread 0)');
  await mailIsQueued();
  await stack.killSession(issue);
  await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId, redelivered: true });
  await stack.told(issue, '(unread 0)');
  await stack.settled(issue);
  expect(heard('unread')).toEqual(['(unread 0)']);
});

test('a comment does not become the answer to a multiple-choice question', async () => {
  const { stack, issue, heard } = shared();
  await issue.comment('MOCK-ASK');
  await stack.shows(issue, /Which one\?/);
  await issue.comment('(no answer 0)');
  await stack.heldFor(issue, 'dialog');
  await stack.type(issue, 'Escape');
  await stack.told(issue, '(no answer 0)');
  await stack.settled(issue);
  expect(heard('no answer')).toEqual(['(no answer 0)']);
});

test('a conversation that is gone is replaced by a briefed one, and the ticket is told', async () => {
  const { stack } = shared();
  const issue = await stack.startIssue({ body: 'The second task.' }, stack.repo);
  await stack.settled(issue);
  await stack.killSession(issue);
  await stack.sessionIs(issue, 'dead', ({ status }) => status === 'dead');
  for (const home of stack.agentHomes()) rmSync(join(home, '.claude', 'projects'), { recursive: true, maxRetries: 5 });
  await issue.comment('(fresh 0)');
  await stack.told(issue, '(fresh 0)');
  expect(stack.model.requests.at(-1).history).toMatch(/The second task\.[\s\S]*\(fresh 0\)/);
  expect(await stack.logged('session.resume_failed')).toMatchObject({
    error: expect.stringContaining('No conversation found'),
  });
  await until('the note', () => issue.posted().some(({ body }) => body.includes('could not be resumed')));
});
