import { createHmac } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../github/context.ts';
import { createOrigin } from '../support/git.ts';
import { LABEL, WEBHOOK_SECRET } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { useGitea, withGitea } from './scene.ts';

withGitea('Gitea beside GitHub', () => {
  const setUp = useGitea();

  test('while Gitea answers nothing, work on GitHub waits for none of its requests', async () => {
    const routing = { authorizedUsers: ['maintainer', 'gitea:maintainer'], maxConcurrentDispatches: 1 };
    const { gitea, repo, stack, startIssue } = await setUp({ github: true, routing });
    const onGitHub = stack.github.createRepo('acme/other', { cloneUrl: await createOrigin(stack.dir) });
    await stack.start();
    const first = await startIssue();
    const issues = await Promise.all(Array.from({ length: 24 }, () => repo.openIssue({ labels: [LABEL] })));
    const release = gitea.front.hang();
    onTestFinished(release);
    // Each start asks Gitea for its thread, and each refusal is to be posted there.
    for (const issue of issues) for (const body of ['the-loop pause', 'the-loop start']) await issue.comment(body);
    await until('the starts', () => stack.events('control.command', { command: 'start' }).length === 25);

    const issue = await stack.startIssue({}, onGitHub);
    await until('the announcement', () => issue.posted()[0]);
    const starters = await Promise.all([first, issue].map(async ({ ref }) => (await stack.session(ref)).startedBy));
    expect(starters).toEqual(['gitea:maintainer', 'maintainer']);
    // In one line with Gitea's, its notice would have come after all of those had timed out.
    expect(stack.events('notice.failed').length).toBeLessThan(12);
    for (const each of issues) await each.comment('the-loop stop');
    release();
    await first.comment('still there?');
    await stack.received(first.ref, 'still there?');
  });

  test("a webhook with Forgejo's headers alone is taken, but not on GitHub's path", async () => {
    const { gitea, repo, stack } = await setUp({ github: true, polling: false });
    await stack.start();
    const secret = stack.env.THE_LOOP_GITEA_WEBHOOK_SECRET;
    const bodies: string[] = [];
    const [{ id }] = await gitea.api('GET', `/repos/${repo.fullName}/hooks`);
    await gitea.api('DELETE', `/repos/${repo.fullName}/hooks/${id}`);
    await repo.addWebhook(await serve((_request, body) => [200, bodies.push(body)]), secret, ['issue_comment']);
    const issue = await repo.openIssue({ labels: [LABEL] });
    await issue.comment('the-loop start');
    const body = await until('the payload', () => bodies[0]);

    const sign = (key: string) => createHmac('sha256', key).update(body).digest('hex');
    const send = async (url: string, signature: object) =>
      (await fetch(url, { method: 'POST', body, headers: { 'x-forgejo-event': 'issue_comment', ...signature } }))
        .status;
    const path = stack.webhookUrl.replace('gh-', 'gitea-');
    expect(await send(path, { 'x-forgejo-signature': sign('another') })).toBe(401);
    expect(
      await send(stack.webhookUrl, {
        'x-github-event': 'issue_comment',
        'x-hub-signature-256': `sha256=${sign(WEBHOOK_SECRET)}`,
      }),
    ).toBe(400);
    expect(await send(path, { 'x-forgejo-signature': sign(secret) })).toBe(202);
    await stack.logged('dispatch.succeeded', { work_item: issue.ref });
  });
});
