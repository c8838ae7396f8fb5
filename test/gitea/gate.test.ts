import { expect, test } from 'vitest';
import { SPEC } from '../process/spec.ts';
import { CONFIG, specFiles } from '../process/walker.ts';
import { inAgent } from '../support/git.ts';
import { until } from '../support/until.ts';
import { useGitea, withGitea } from './scene.ts';

withGitea('the gate on a real Gitea', () => {
  const setUp = useGitea();

  test('branch protection lets a merge through only while the approval stands', { timeout: 180_000 }, async () => {
    const { gitea, repo, stack, startIssue } = await setUp({
      polling: false,
      files: { [CONFIG]: '{}\n', ...specFiles(SPEC, 'drafts') },
    });
    const rule = {
      rule_name: 'trunk',
      enable_status_check: true,
      status_check_contexts: ['the-loop/gate'],
      dismiss_stale_approvals: true,
    };
    await gitea.api('POST', `/repos/${repo.fullName}/branch_protections`, { body: rule });
    await stack.start();
    const issue = await startIssue();
    const told = (text: string) =>
      until(text, async () => (await issue.comments()).find(({ body }) => body.includes(text)));
    const claim = async (times: number) => {
      for (let count = 0; count < times; count++)
        expect((await stack.api('/graph/complete', { ref: issue.ref })).body).toMatchObject({ status: 'pass' });
    };
    const checklist = await told('Which phases');
    await issue.editComment(checklist, checklist.body.replace('[x] `human-approval`', '[ ] `human-approval`'), {
      by: 'outsider',
    });
    await issue.editComment(checklist, checklist.body.replace(/\[x\] `(human-approval|self-review)`/g, '[ ] `$1`'), {
      by: 'maintainer',
    });
    await issue.comment('the-loop execute');
    expect((await told('chose the phases')).body).toMatch(/Skipped: `self-review`\. Not counted.*human-approval/);

    const commit = 'git add --all && git commit -qm Work';
    expect(
      await inAgent(
        stack,
        issue,
        `cp drafts/* docs/specs/issue-1 && ${commit} && the-loop pr --title Spec --body Spec`,
      ),
    ).toMatch(/^0/);
    const [pull] = await repo.pulls();
    const status = (wanted: RegExp) =>
      until(`the status ${wanted}`, async () =>
        (await pull.statuses()).some(({ status, description }) => wanted.test(`${status}: ${description}`)),
      );
    const merge = () =>
      gitea.api('POST', `/repos/${repo.fullName}/pulls/${pull.number}/merge`, {
        by: 'maintainer',
        body: { Do: 'merge' },
      });

    // Gitea dismisses each of these itself: the first for the second, and the second for the push.
    await claim(2);
    await pull.review('APPROVED', '');
    await status(/finish design/);
    await claim(2);
    await pull.review('APPROVED', '');
    await status(/finish tasks/);
    await inAgent(stack, issue, `echo one > cart.ts && ${commit} && git push -q`);
    await until('the dismissals', async () =>
      (await gitea.api('GET', `/repos/${repo.fullName}/pulls/${pull.number}/reviews`)).every(
        ({ dismissed }) => dismissed,
      ),
    );
    await claim(8);
    await status(/^pending: .*approval at human-approval/);
    await inAgent(stack, issue, `echo two > cart.ts && ${commit} && git push -q`);
    const links = (await told('What has changed')).body.match(/(?<=\]\()[^)]+/g);
    expect(links.join()).toMatch(/pulls.*commit.*requirements.md.*compare/);
    for (const link of links) await repo.browser('maintainer', link.slice(gitea.url.length));
    await expect(merge()).rejects.toThrow(/status checks/);

    const review = await pull.review('APPROVED', '');
    await status(/^success/);
    await pull.dismiss(review);
    await status(/^pending: .*approval at human-approval/);
    await pull.review('APPROVED', '');
    await status(/^success/);
    await pull.merge();
    await stack.logged('workspace.cleaned', { work_item: issue.ref });
    expect(stack.events('graph.status_set').at(-1).state).toBe('success');
    expect(stack.events('graph.approval_withdrawn').map(({ gate }) => gate)).toEqual(['human-approval']);
  });
});
