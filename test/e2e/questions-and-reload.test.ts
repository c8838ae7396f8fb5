import { writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { MARKER } from '../../libs/text/marker.ts';
import { serve } from '../github/context.ts';
import { type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ config: { routing: { authorizedUsers: ['maintainer', 'reviewer'] } } });
});
afterAll(() => stack.close());

const isAwaiting = async (issue) => (await stack.session(issue.ref)).awaitingInput;
const warnings = async () => (await stack.api('/status')).body.warnings.join('\n');

test("an agent's question is posted, the chat is told, and only an authorized answer clears it", async () => {
  const chat = [];
  const url = await serve((_request, body) => [chat.push(JSON.parse(body).text) && 200, 'ok']);
  stack.configure({ notifications: { webhook: { url } } });
  const issue = await stack.startIssue();
  const env = await stack.variablesOf(issue.ref);
  const asked = await stack.cli(['ask', '--question', 'Which currency?'], { env });
  expect(asked).toMatchObject({ exitCode: 0, stdout: expect.stringContaining(issue.url) });
  expect(issue.posted().find(({ body }) => body.includes('Which currency?')).body).toContain(MARKER);
  await until('the chat message', () => chat.some((text) => text.includes('awaiting-input')));
  stack.configure({ notifications: { enabled: false } });

  const { comment } = await issue.comment('Doubloons.', { by: 'outsider' });
  await stack.logged('routing.dropped', { comment_id: comment.nodeId });
  expect(await isAwaiting(issue)).toBe(true);
  await issue.comment('Euros.');
  await stack.received(issue.ref, 'Euros.');
  expect(await isAwaiting(issue)).toBe(false);
  expect(stack.agents.text(issue.ref)).not.toMatch(/Which currency|Doubloons/);
});

test('a question that GitHub refuses exits 1 and awaits no answer; bad input exits 2', async () => {
  const issue = await stack.startIssue();
  await stack.logged('session.announced', { work_item: issue.ref });
  stack.github.fail({ method: 'POST', path: new RegExp(`issues/${issue.number}/comments`), status: 403 });
  const ask = (ref, input) => stack.cli(['ask', '--work-item', ref, '--question-file', '-'], { input });
  expect(await ask(issue.ref, 'Why?')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('403') });
  await until('the wait to end', async () => !(await isAwaiting(issue)));
  expect([(await ask(issue.ref, ' ')).exitCode, (await ask('nonsense', 'Why?')).exitCode]).toEqual([2, 2]);
});

test("an operator's reply answers a question", async () => {
  const issue = await stack.startIssue();
  await stack.cli(['ask', '--work-item', issue.ref, '--question', 'Which port?']);
  expect(await isAwaiting(issue)).toBe(true);
  const reply = await stack.cli(['sessions', 'reply', '--work-item', issue.ref, '--text', 'Use 8080.']);
  expect(reply.exitCode).toBe(0);
  await stack.received(issue.ref, 'Use 8080.');
  expect(await isAwaiting(issue)).toBe(false);
});

test('a comment saved as UTF-16 is posted as its text', async () => {
  const issue = await stack.startIssue();
  const input = Buffer.from('\ufeffPrêt à relire.', 'utf16le');
  expect((await stack.cli(['comment', '--work-item', issue.ref, '--body-file', '-'], { input })).exitCode).toBe(0);
  expect(issue.posted().filter(({ body }) => body.startsWith('Prêt à relire.'))).toHaveLength(1);
});

test('an agent comments on a pull request only once it is linked', async () => {
  const issue = await stack.startIssue();
  const pull = stack.repo.openPull();
  const env = await stack.variablesOf(issue.ref);
  const onPull = (...args) => stack.cli([...args, '--pull-request', `${pull.number}`], { env });
  const early = await onPull('comment', '--body', 'Too early.');
  expect(early).toMatchObject({ failed: true, stderr: expect.stringContaining('link') });
  await onPull('sessions', 'link-pr');
  expect((await onPull('comment', '--body', 'Ready for review.')).exitCode).toBe(0);
  const bodies = (ticket) => ticket.posted().map(({ body }) => body);
  expect(bodies(pull)).toEqual([expect.stringContaining('Ready for review.')]);
  expect(bodies(pull)[0]).toContain(MARKER);
  expect(bodies(issue).join()).not.toContain('Ready for review.');
});

test("a removed user's waiting message is dropped and logged", async () => {
  const issue = await stack.startIssue();
  await issue.comment('the-loop pause');
  const { comment } = await issue.comment('Delete the tests.', { by: 'reviewer' });
  await issue.comment('Keep going.');
  await until('both to wait', () => stack.events('dispatch.queued', { comment_id: comment.nodeId })[0]);
  stack.configure({ routing: { authorizedUsers: ['maintainer'] } });
  await issue.comment('the-loop resume');
  await stack.received(issue.ref, 'Keep going.');
  await stack.logged('dispatch.dropped', { comment_id: comment.nodeId, reason: 'unauthorized-actor' });
  await stack.logged('config.reloaded', { detail: 'changed routing.authorizedUsers' });
  expect(stack.agents.text(issue.ref)).not.toContain('Delete the tests.');
});

test('a broken edit keeps the last good config, and status says so until it is mended', async () => {
  writeFileSync(stack.configFile, 'routing: [\n');
  await stack.logged('config.reload_failed');
  expect(await warnings()).toContain('last good config');
  await stack.startIssue();
  stack.configure({ runner: { name: 'renamed' } });
  await until('the note on restarting', async () => (await warnings()).includes('runner.name'));
  expect(await warnings()).not.toContain('last good config');
});
