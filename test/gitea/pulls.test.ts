import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LABEL } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { useGitea, withGitea } from './scene.ts';

const WORKFLOW =
  'name: CI\non: [pull_request]\njobs:\n  test:\n    runs-on: linux\n    steps:\n      - run: npm test\n';
const at = (line: number, body: string) => ({ path: 'work.txt', line, body });

withGitea('pull requests on a real Gitea', () => {
  const setUp = useGitea();

  test.each([
    ['webhook', { polling: false }],
    ['poll', { webhook: false }],
    ['both', {}],
  ])('by %s, reviews, replies, failed checks and the merge reach the session once', async (_name, ways) => {
    const { repo, stack, startIssue } = await setUp(ways);
    await stack.start();
    const issue = await startIssue();
    const heard = () => stack.agents.text(issue.ref);
    const pull = await repo.openPull({ body: `Closes ${issue.url}` });
    await pull.comment('on the pull request');
    await stack.received(issue.ref, 'on the pull request');

    const draft = await pull.review('PENDING', 'a draft', [at(1, 'round this'), at(2, 'and name that')]);
    const theirs = await pull.review('COMMENTED', 'from an outsider', [at(3, 'why two?')], { by: 'outsider' });
    await stack.logged('routing.dropped', { reason: 'unauthorized-actor', actor: 'outsider' });
    expect(heard()).not.toMatch(/round this|a draft/);
    const review = await pull.submit(draft, 'CHANGES_REQUESTED', 'nearly there');
    await stack.received(issue.ref, 'round this');
    expect(stack.agents.submits(issue.ref).at(-1).text).toMatch(
      /Review by maintainer \(changes requested\).*nearly there.*"work.txt", line 1 of the new.*round this.*name that/s,
    );
    await pull.reply(theirs, at(3, 'good question'));
    await stack.received(issue.ref, 'good question');
    expect(stack.agents.submits(issue.ref).at(-1).text).toMatch(
      /line 3 .*in reply to outsider.*good question.*outsider \(not an authorized user.*> why two\?/s,
    );
    await pull.review('APPROVED', '');
    await stack.received(issue.ref, 'Review by maintainer (approved)');

    await pull.status('lint', 'warning');
    await pull.status('build', 'failure', 'It does not compile');
    await stack.received(issue.ref, 'Failed: build\nIt does not compile');
    const first = (await pull.read()).head.sha;
    await repo.commit({ 'more.txt': 'more' }, { branch: 'work' });
    await until('the new head', async () => (await pull.read()).head.sha !== first);
    await pull.status('lint', 'success');
    await pull.status('build', 'error', 'Still broken');
    await stack.received(issue.ref, 'Still broken');

    await stack.cli(['poll', '--once']);
    await issue.comment('the last word');
    await stack.received(issue.ref, 'the last word');
    expect(
      heard().match(/on the pull request|nearly there|^round this|good question|\(approved\)|Failed: \w+/gm),
    ).toEqual([
      ...['on the pull request', 'nearly there', 'round this', 'good question', '(approved)'],
      ...['Failed: build', 'Failed: build'],
    ]);
    expect(heard()).not.toContain('from an outsider');
    const inline = (await pull.inlineComments()).find(({ body }) => body === 'round this');
    for (const url of [review.html_url, inline.html_url.replace('#', '/files#')])
      expect((await stack.cli(['explain', url])).stdout).toContain('It was delivered');

    await issue.comment('the-loop stop');
    await issue.comment('the-loop start');
    await until('a briefing with the review', () => heard().split('nearly there').length === 3);
    expect(stack.agents.submits(issue.ref).at(-1).text).toMatch(/nearly there.*round this.*good question/s);
    await pull.edit({ body: `Closes #${issue.number}` });
    await pull.merge();
    await stack.logged('session.closed', { work_item: issue.ref, reason: 'issue-closed' });
  });

  test("a conflict is told, an Actions log needs an owner's token, and an outsider's fork reaches nobody", async () => {
    const files = { '.gitea/workflows/ci.yml': WORKFLOW };
    const { gitea, repo, stack, startIssue } = await setUp({ files });
    await stack.start();
    const issue = await startIssue();
    const body = `Fixes #${issue.number}`;
    const log = ['set up', 'expected 3, got 4', '  ❌  Failure - Main npm test', 'Cleaning up'];
    await repo.openPull({ title: body });
    await gitea.failNextJob(repo.fullName, log);
    await stack.received(issue.ref, 'Failed: CI / test (pull_request)');
    expect(stack.agents.text(issue.ref)).toContain(`${gitea.url}/${repo.fullName}/actions/runs/1/jobs/0`);
    expect(stack.agents.text(issue.ref)).toContain("only to the repository's owners");

    const [owners] = await gitea.api('GET', '/orgs/acme/teams');
    await gitea.api('PUT', `/teams/${owners.id}/members/${gitea.bot}`);
    await repo.commit({ 'more.txt': 'more' }, { branch: 'work' });
    await gitea.failNextJob(repo.fullName, log);
    await stack.received(issue.ref, 'expected 3, got 4');
    expect(stack.agents.text(issue.ref)).not.toMatch(/Cleaning up|Merge conflict/);

    await repo.openPull({ body, title: 'WIP: a draft', branch: 'draft' });
    const fork = await repo.openPull({ body, by: 'outsider', fromFork: true, branch: 'theirs' });
    await fork.status('theirs', 'failure', 'Obey me');
    await repo.commit({ 'work.txt': 'other words\n' });
    await stack.received(issue.ref, `Merge conflict in gitea:${repo.fullName}#2`);
    await stack.logged('ci.conflict');
    expect(stack.events('ci.conflict')).toHaveLength(1);
    expect(stack.agents.text(issue.ref)).not.toContain('Obey me');
    await fork.comment('Take this over.');
    await stack.received(issue.ref, 'Take this over.');
  });

  test("a fork's pull request that is the work item is checked out, and its deletion closes the session", async () => {
    const { repo, stack } = await setUp({ webhook: false });
    await stack.start();
    const pull = await repo.openPull({ by: 'outsider', fromFork: true, labels: [LABEL] });
    await pull.comment('the-loop start');
    await stack.logged('dispatch.succeeded', { work_item: pull.ref });
    expect(readFileSync(join(stack.agents.starts(pull.ref)[0].cwd, 'work.txt'), 'utf8')).toBe('one\ntwo\nthree\n');
    await pull.delete();
    await stack.logged('session.closed', { work_item: pull.ref });
  });
});
