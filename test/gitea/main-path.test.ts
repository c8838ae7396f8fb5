import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LABEL, WEBHOOK_SECRET } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { useGitea, withGitea } from './scene.ts';

withGitea('on a real Gitea', () => {
  const setUp = useGitea();
  const posted = (issue, text) =>
    until(`a comment with ${text}`, async () => (await issue.comments()).find(({ body }) => body.includes(text)));

  test('a start gives an agent in a checkout, and by webhook and poll together each comment arrives once, in order', async () => {
    const { gitea, stack, startIssue } = await setUp();
    await stack.start();
    const issue = await startIssue({ title: 'Totals are wrong', body: 'The cart adds tax twice.' });
    const [briefing] = stack.agents.submits(issue.ref);
    expect(briefing.text.split('\n')[0]).toContain(issue.ref);
    expect(briefing.text).toMatch(/Totals are wrong[\s\S]*The cart adds tax twice/);
    expect(briefing.text).not.toContain('GitHub');
    expect(readFileSync(join(stack.agents.starts(issue.ref)[0].cwd, 'README.md'), 'utf8')).toBe('# Shop\n');
    expect(await posted(issue, 'attach -t loop-gitea-acme-shop')).toMatchObject({ author: gitea.bot });

    const numbers = Array.from({ length: 60 }, (_, index) => String(index));
    for (const number of numbers) await issue.comment(`line ${number}!`);
    await issue.comment('line 99!', { by: 'outsider' });
    const asked = await issue.comment('AGENT-RUN{["the-loop","comment","--body","Fixed in " ]}');
    await until('the answer', async () => (await issue.comments()).some(({ body }) => body.startsWith('Fixed in')));
    await until('both reactions', async () => (await issue.reactions(asked)).length === 2);

    await issue.editComment(asked, 'the-loop stop');
    await stack.cli(['poll', '--once']);
    await issue.comment('the last word');
    await stack.received(issue.ref, 'the last word');
    expect(stack.agents.text(issue.ref).match(/\d+(?=!)/g)).toEqual(numbers);
    expect(stack.agents.runs(issue.ref)).toMatchObject([{ code: 0 }]);
    expect((await stack.cli(['explain', asked.url])).stdout).toMatch(/delivered/i);
    expect(await stack.cli(['status'])).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('gitea-webhook'),
    });

    await issue.close();
    await stack.logged('session.closed', { work_item: issue.ref, reason: 'issue-closed' });
    expect(stack.github.requests).toEqual([]);
  });

  test('by poll alone, an old start runs, pages of comments are caught up, and a rename keeps the session', async () => {
    const { gitea, repo, stack } = await setUp({ webhook: false });
    const [issue, stopped] = [await repo.openIssue({ labels: [LABEL] }), await repo.openIssue({ labels: [LABEL] })];
    for (const body of ['the-loop start', 'use cents']) await issue.comment(body);
    for (const body of ['the-loop start', 'the-loop stop']) await stopped.comment(body);
    // Until then, they would be news to a poller that starts now.
    const written = Date.now();
    await until('the next second', () => Math.floor(Date.now() / 1000) > Math.floor(written / 1000));
    await stack.start();
    await stack.received(issue.ref, 'use cents');

    await stack.cli(['stop']);
    const numbers = Array.from({ length: 110 }, (_, index) => String(index));
    for (const number of numbers) await issue.comment(`line ${number}!`);
    await gitea.api('PATCH', `/repos/${repo.fullName}`, { body: { name: 'renamed' } });
    await stack.start();
    await stack.received(issue.ref, 'line 109!');
    expect(stack.agents.text(issue.ref).match(/\d+(?=!)/g)).toEqual(numbers);

    await gitea.api('PATCH', `/repos/acme/renamed/issues/${issue.number}`, {
      by: 'maintainer',
      body: { state: 'closed' },
    });
    await stack.logged('session.closed', { work_item: `gitea:acme/renamed#${issue.number}` });
    expect(stack.agents.starts()).toHaveLength(1);
  });

  test('by webhook alone, only the opt-in label starts a session, and only from an authorized person', async () => {
    const { repo, stack } = await setUp({ polling: false, routing: { control: { requireStartCommand: false } } });
    await stack.start();
    const [theirs, ours] = [await repo.openIssue({ by: 'outsider' }), await repo.openIssue({ by: 'outsider' })];
    await theirs.label(LABEL, { by: 'outsider' });
    await stack.logged('routing.dropped', { work_item: theirs.ref, reason: 'unauthorized-actor' });
    await theirs.label('bug');
    await stack.logged('routing.dropped', { work_item: theirs.ref, reason: 'other-label' });
    await ours.label(LABEL);
    await stack.logged('dispatch.succeeded', { work_item: ours.ref });
    expect(stack.agents.starts(theirs.ref)).toEqual([]);

    await ours.delete();
    await stack.logged('session.closed', { work_item: ours.ref });
  });

  test('a refused start is told, and the process reads its config and keeps one phase label', async () => {
    const { gitea, repo, stack, startIssue } = await setUp({ files: { '.the-loop/harness-config.yaml': '{}\n' } });
    await stack.start();
    const unlabelled = await repo.openIssue();
    await unlabelled.comment('the-loop start');
    await posted(unlabelled, `the label \`${LABEL}\` is missing`);

    const issue = await startIssue();
    await posted(issue, 'the-loop:checklist');
    const { label: first } = await stack.logged('graph.labelled');
    await issue.comment('the-loop execute');
    const { label } = await until('the next phase', () =>
      stack.events('graph.labelled').find((line) => line.label !== first),
    );
    const labels = await gitea.api<{ name: string }[]>('GET', `/repos/${repo.fullName}/issues/${issue.number}/labels`);
    expect(labels.map(({ name }) => name).sort()).toEqual([label, LABEL].sort());
  });

  test('beside GitHub, a login on one is not taken for the same login on the other', async () => {
    const { repo, stack } = await setUp({
      github: true,
      routing: { authorizedUsers: ['maintainer', 'gitea:outsider'] },
    });
    await repo.addWebhook(stack.webhookUrl, WEBHOOK_SECRET);
    await stack.start();
    const onGitea = await repo.openIssue({ labels: [LABEL] });
    await onGitea.comment('the-loop start');
    await stack.logged('routing.dropped', {
      work_item: onGitea.ref,
      reason: 'unauthorized-actor',
      actor: 'maintainer',
    });
    expect((await stack.logged('webhook.rejected', { source: 'gh-webhook' })).error).toContain(
      'send it to /gitea-webhook',
    );

    const onGitHub = stack.repo.openIssue({ labels: [LABEL] });
    await onGitHub.comment('the-loop start', { by: 'outsider' });
    await stack.logged('routing.dropped', { work_item: onGitHub.ref, reason: 'unauthorized-actor', actor: 'outsider' });
    await onGitea.comment('the-loop start', { by: 'outsider' });
    await stack.logged('dispatch.succeeded', { work_item: onGitea.ref });
    expect(stack.agents.starts()).toHaveLength(1);
  });
});
