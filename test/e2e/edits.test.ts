import { afterAll, describe, expect, test } from 'vitest';
import { LABEL, startStack } from '../support/stack.ts';

const polling = { enabled: true, intervalSeconds: 0.3, sources: [{ repos: ['acme/shop'] }] };
const stack = await startStack({ config: { polling }, mode: 'services' });
afterAll(() => stack.close());

describe.concurrent.each([
  ['webhook and poll', true],
  ['poll alone', false],
])('by %s', (_, webhook) => {
  /** Each act has a second of its own, as a person's would. */
  function clock() {
    let seconds = Math.ceil(Date.now() / 1000);
    return (options = {}) => ({ webhook, at: ++seconds * 1000, ...options });
  }
  const count = (issue, text) => stack.agents.text(issue.ref).split(text).length - 1;

  test('a waiting comment arrives in its place, as it stands now', async () => {
    const issue = await stack.startIssue();
    const next = clock();
    await issue.comment('the-loop pause', next());
    const { comment } = await issue.comment('drop the live table', next());
    await issue.comment('then report', next());
    const { comment: deleted } = await issue.comment('never mind', next());
    await stack.logged('dispatch.queued', { comment_id: deleted.nodeId });
    await issue.editComment(comment, 'drop the test table', next());
    await issue.deleteComment(deleted, next());
    await issue.comment('the-loop resume\nGo on.', next());
    await stack.received(issue.ref, 'Go on.');
    const said = stack.agents.text(issue.ref).match(/\w+ table|then report|never mind|Edited/g);
    expect(said).toEqual(['test table', 'then report']);
  });

  test('an edit of a delivered comment or of the ticket arrives once, labelled, and runs no command', async () => {
    const issue = await stack.startIssue({ by: 'outsider', body: 'First text' });
    const next = clock();
    const { comment } = await issue.comment('use dollars', next());
    await stack.received(issue.ref, 'use dollars');
    await issue.editComment(comment, 'use euros\nthe-loop stop', next());
    await stack.received(issue.ref, 'use euros');
    await issue.edit({ body: 'Second text' }, next());
    await stack.received(issue.ref, 'Second text');
    await issue.edit({ body: 'Planted text' }, next({ by: 'outsider' }));
    await issue.editComment(comment, 'Planted words', next({ by: 'outsider' }));
    await issue.edit({ title: 'Better title' }, next());
    await issue.comment('last words', next({ webhook: false }));
    await stack.received(issue.ref, 'last words');

    const counts = ['use euros', 'Second text', 'Better title', 'Edited: ', 'Planted'].map((text) =>
      count(issue, text),
    );
    expect(counts).toEqual([1, 1, 1, 3, 0]);
    expect((await stack.session(issue.ref)).status).toBe('active');
  });
});

test('a briefing that waits for its runner has the ticket and the start as they stand now', async () => {
  await stack.services.kill('tmux-runner');
  const issue = stack.repo.openIssue({ labels: [LABEL], body: 'Old task' });
  const { comment } = await issue.comment('the-loop start\nOn the live server.');
  await stack.logged('dispatch.queued', { work_item: issue.ref });
  await issue.editComment(comment, 'the-loop start\nOn the test server.');
  await issue.edit({ body: 'New task' });
  await issue.comment('last words');
  await stack.logged('dispatch.queued', { work_item: issue.ref, spawn: false });
  await stack.services.start('tmux-runner');
  await stack.received(issue.ref, 'last words');
  expect(stack.agents.text(issue.ref).match(/(?:Old|New) task|(?:live|test) server|Edited/g)).toEqual([
    'New task',
    'test server',
  ]);
});
