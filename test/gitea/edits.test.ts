import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { useGitea, withGitea } from './scene.ts';

withGitea('on a real Gitea', () => {
  const setUp = useGitea();

  test.each([true, false])('edits arrive once, with the webhook %s', async (webhook) => {
    const { stack, startIssue } = await setUp({ webhook });
    await stack.start();
    const issue = await startIssue({ body: 'First text' });
    const delivered = await issue.comment('use dollars');
    await stack.received(issue.ref, 'use dollars');
    await issue.comment('the-loop pause');
    const waiting = await issue.comment('drop the live table');
    await stack.logged('dispatch.queued', { comment_id: `comment-${waiting.id}` });
    const second = Math.floor(Date.now() / 1000);
    await until("Gitea's next second, without which a listing shows no edit", () => Date.now() / 1000 >= second + 1);

    await issue.editComment(waiting, 'drop the test table');
    await issue.editComment(delivered, 'use euros');
    await issue.edit({ body: 'Second text', title: 'Better title' });
    await until('all edits', () => stack.events('dispatch.queued').length === 6 && stack.events('dispatch.revised')[0]);
    await issue.comment('the-loop resume\nGo on.');
    await stack.received(issue.ref, 'Go on.');
    const said = stack.agents.text(issue.ref).match(/\w+ table|use euros|Second text|Better title/g);
    expect(said.toSorted()).toEqual(['Better title', 'Second text', 'test table', 'use euros']);
  });
});
