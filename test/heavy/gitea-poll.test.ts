import { expect, test } from 'vitest';
import { useGitea, withGitea } from '../gitea/scene.ts';
import { until } from '../support/until.ts';

withGitea('a repository on Gitea with 1,000 issues', () => {
  const setUp = useGitea();

  test('an idle poll costs three requests, and one more when it sweeps', async () => {
    const { gitea, repo, stack, startIssue } = await setUp({ webhook: false });
    for (let count = 0; count < 1000; count++) await repo.openIssue();
    await repo.openPull({ by: 'outsider' });
    await stack.start();
    for (let count = 0; count < 5; count++) await startIssue();

    const { requests } = gitea.front;
    /** The sizes of the last polls that are over. Each begins by reading the repository. */
    const costs = (count: number) => {
      const starts = requests.flatMap((line, index) => (line === `GET /api/v1/repos/${repo.fullName}` ? index : []));
      return starts
        .slice(1)
        .map((start, index) => start - starts[index])
        .slice(-count);
    };
    await until('the sessions to settle', () => costs(15).length === 15 && Math.max(...costs(15)) <= 4);
    const from = requests.length;
    await until('twenty more polls', () => requests.length > from + 80);
    expect(new Set(costs(20))).toEqual(new Set([3, 4]));
  }, 300_000);
});
