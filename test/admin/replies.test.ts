import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ADMIN_TOKEN, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { outcomeOf } from './operator-cli.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ config: { routing: { announce: { enabled: false }, linkRepositories: ['Friends/*'] } } });
});
afterAll(() => stack.close());

const run = (...args: string[]) => outcomeOf(stack, args);
const timesTold = (issue, words) => stack.agents.text(issue.ref).split(words).length - 1;

/** Notices and messages keep their order, so once these have arrived, all before them have. */
async function settled(issue, { withAgent = true } = {}) {
  if (withAgent) {
    await stack.api('/sessions/reply', { ref: issue.ref, text: 'the last word', comment: false });
    await stack.received(issue.ref, 'the last word');
  }
  await stack.api('/sessions/comment', { ref: issue.ref, body: 'the last notice' });
  await until('the last notice', () => issue.posted().at(-1)?.body.includes('the last notice'));
  return issue
    .posted()
    .slice(0, -1)
    .map(({ body }) => body);
}

/** Passes everything on, but hangs up instead of passing the answer to a POST back. */
async function losingAnswers() {
  const proxy = createServer((client) => {
    const upstream = connect(Number(new URL(stack.adminUrl).port), '127.0.0.1');
    let isPost = false;
    client.on('error', () => {}).on('close', () => upstream.destroy());
    client.on('data', (bytes) => {
      isPost ||= bytes.includes('POST /');
      upstream.write(bytes);
    });
    upstream.on('data', (bytes) => (isPost ? client.destroy() : client.write(bytes)));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  return { THE_LOOP_API_URL: `http://127.0.0.1:${proxy.address().port}` };
}

test("the ticket gets a reply's words only with --comment", async () => {
  const issue = await stack.startIssue();
  await run('sessions', 'reply', issue.ref, '--text', 'the password is swordfish');
  await stack.api('/sessions/reply', { ref: issue.ref, text: 'so is this swordfish' });
  await run('sessions', 'reply', issue.ref, '--text', 'unseen', '--no-comment');
  await run('sessions', 'reply', issue.ref, '--text', 'for all to read', '--comment');
  const noted = expect.stringMatching(/^An operator replied to the agent from the host\.\n/);
  const posted = await settled(issue);
  expect(posted).toEqual([noted, noted, expect.stringContaining('> for all to read')]);
  expect([posted.join().includes('swordfish'), timesTold(issue, 'swordfish')]).toEqual([false, 2]);
});

test('a reply, a comment or a question whose answer was lost arrives once when it is sent again', async () => {
  const issue = await stack.startIssue();
  const env = await losingAnswers();
  const reply = ['sessions', 'reply', issue.ref, '--text', 'refund it'];
  const commands = [reply, ...['comment', 'ask'].map((verb) => [verb, '--work-item', issue.ref, `my ${verb}`])];
  for (const command of commands) {
    expect(await outcomeOf(stack, command, { env })).toMatch(/^2: .*did not answer.*will not arrive twice/);
    expect(await run(...command)).toMatch(command === reply ? /^0: .*not sent twice/ : /^0: http/);
  }
  expect(await run(...reply)).toMatch(/^0: .*reply queued$/);
  for (const verb of ['pause', 'pause', 'resume']) await run('sessions', verb, issue.ref);
  const beginnings = [
    'An operator replied',
    'my comment',
    'my ask',
    'An operator replied',
    'the-loop pause',
    'the-loop resume',
  ];
  expect(await settled(issue)).toEqual(beginnings.map((text) => expect.stringContaining(text)));
  expect(timesTold(issue, 'refund it')).toBe(2);
});

test.runIf(process.platform === 'linux')('the words are not in the process list while the command waits', async () => {
  const silent = createServer().listen(0, '127.0.0.1');
  await once(silent, 'listening');
  const env = { THE_LOOP_API_URL: `http://127.0.0.1:${silent.address().port}` };
  const command = stack.cli(['sessions', 'reply', 'acme/shop#1', '--text', 'swordfish'], { env });
  const [socket] = await once(silent, 'connection');
  const listed = readFileSync(`/proc/${command.pid}/cmdline`, 'utf8');
  socket.destroy();
  silent.close();
  await command;
  expect(listed).toMatch(/^the-loop\0*$/);
});

test('a reply arrives once from a script which hung up, or which names its request', async () => {
  const issue = await stack.startIssue();
  const body = JSON.stringify({ ref: issue.ref, text: 'hung up' });
  const head = `POST /api/v1/sessions/reply HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${ADMIN_TOKEN}`;
  const socket = connect(Number(new URL(stack.adminUrl).port), '127.0.0.1').resume();
  socket.end(`${head}\r\ncontent-type: application/json\r\ncontent-length: ${body.length}\r\n\r\n${body}`);
  await once(socket, 'close');
  await stack.api('/sessions/reply', JSON.parse(body));
  const named = (text) => stack.api('/sessions/reply', { ref: issue.ref, text, requestId: 'mine' });
  await Promise.all([named('named once'), named('named once'), named('other words')]);
  expect(await settled(issue)).toHaveLength(3);
  expect(['hung up', 'named once', 'other words'].map((words) => timesTold(issue, words))).toEqual([1, 1, 1]);
});

test('the ticket is told of a dropped comment, and of a noted reply that a stop discards', async () => {
  const issue = await stack.startIssue();
  await run('sessions', 'pause', issue.ref, '--no-comment');
  await run('sessions', 'reply', issue.ref, '--text', 'noted');
  await run('sessions', 'reply', issue.ref, '--text', 'not noted', '--no-comment');
  const { comment } = await issue.comment('unwanted');
  const { message_id } = await stack.logged('dispatch.queued', { comment_id: comment.nodeId });
  expect(await run('deliveries', 'drop', message_id)).toMatch(/^0: /);
  await run('sessions', 'stop', issue.ref, '--no-comment');
  await until('the word on the reply', () => issue.posted().some(({ body }) => body.includes('was closed')));
  expect(await settled(issue, { withAgent: false })).toEqual([
    expect.stringContaining('An operator replied'),
    expect.stringMatching(new RegExp(`dropped these, so they were not delivered.*- ${comment.url}\n`, 's')),
    expect.stringMatching(/was closed, so these were not delivered.*- a reply from an operator/s),
  ]);
});

test('a second cleanup says that there is nothing to clean up, and posts nothing', async () => {
  const issue = await stack.startIssue();
  expect(await run('sessions', 'cleanup', issue.ref)).toMatch(/^0: .*cleaned up/);
  expect(await run('sessions', 'cleanup', issue.ref)).toBe(`0: ${issue.ref}: nothing to clean up`);
  expect(await settled(issue, { withAgent: false })).toHaveLength(1);
});

test("an agent links and writes on another repository's pull request only if the operator allowed it", async () => {
  const [issue, other] = await Promise.all([stack.startIssue(), stack.startIssue()]);
  const env = {
    THE_LOOP_API_URL: stack.adminUrl,
    THE_LOOP_SESSION_TOKEN: stack.agents.starts(issue.ref)[0].env.THE_LOOP_SESSION_TOKEN,
  };
  const link = (ref) => outcomeOf(stack, ['sessions', 'link-pr', '--pull-request', ref], { env });
  const write = ({ ref }) => outcomeOf(stack, ['comment', '--pull-request', ref, 'hello'], { env });
  const [foreign, friendly] = ['acme/payroll', 'friends/docs'].map((name) => stack.github.createRepo(name).openPull());
  for (const ref of [foreign.ref, 'acme/payroll#99'])
    expect(await link(ref)).toMatch(/^1: .*another repository.*routing\.linkRepositories/);
  expect(await write(foreign)).toMatch(/^1: .*not linked/);
  expect(foreign.posted()).toEqual([]);

  expect(await link(friendly.ref)).toMatch(/^0: .*linked/);
  expect(await run('sessions', 'link-pr', issue.ref, '--pull-request', foreign.ref)).toMatch(/^0: .*linked/);
  expect([await write(friendly), await write(foreign)]).toEqual(Array(2).fill(expect.stringMatching(/^0: /)));
  await run('sessions', 'link-pr', other.ref, '--pull-request', foreign.ref);
  expect(await write(foreign)).toMatch(/^1: .*(no longer|not) linked/);
});

test('the ticket is told when a comment is dropped because its author is no longer obeyed', async () => {
  const issue = await stack.startIssue();
  await run('sessions', 'pause', issue.ref, '--no-comment');
  const { comment } = await issue.comment('from someone who has left');
  await stack.logged('dispatch.held', { comment_id: comment.nodeId });
  stack.configure({ routing: { authorizedUsers: ['reviewer'] } });
  await run('sessions', 'resume', issue.ref, '--no-comment');
  const { body } = await until('the notice', () => issue.posted().find(({ body }) => body.includes(comment.url)));
  expect(body).toMatch(/no longer authorized, so they were not delivered/);
});
