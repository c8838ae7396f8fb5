import { expect, test } from 'vitest';
import { until } from '../support/until.ts';
import { useGitea, withGitea } from './scene.ts';

const WRITERS = ['gitea:maintainer', 'gitea:outsider', 'gitea:site-admin'];

withGitea('on a real Gitea', () => {
  const setUp = useGitea();

  test.each([true, false])('edits arrive once, with the webhook %s', async (webhook) => {
    const { stack, startIssue } = await setUp({ webhook, routing: webhook ? {} : { authorizedUsers: WRITERS } });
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

  test('a poll passes on no edit that an outsider could have made, and says so', async () => {
    const { stack, startIssue } = await setUp({ webhook: false });
    await stack.start();
    const issue = await startIssue({ body: 'First text' });
    const comment = await issue.comment('use dollars');
    await stack.received(issue.ref, 'use dollars');
    await until("Gitea's next second", () => Date.now() >= Date.parse(comment.createdAt) + 1000);
    await issue.editComment(comment, 'planted', { by: 'outsider' });
    await issue.edit({ body: 'planted too' }, { by: 'outsider' });
    const told = async () => (await issue.comments()).filter(({ body }) => body.includes('was not given the edit'));
    await until('both notices', async () => (await told()).length === 2);
    await issue.comment('the last word');
    await stack.received(issue.ref, 'the last word');
    expect(stack.agents.text(issue.ref)).not.toContain('planted');
    expect(await told()).toHaveLength(2);
  });
});
