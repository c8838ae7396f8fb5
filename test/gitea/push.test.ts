import { expect, test } from 'vitest';
import { HAS_LFS, inAgent } from '../support/git.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { useGitea, withGitea } from './scene.ts';

withGitea('a confined agent on Gitea', () => {
  const scene = useGitea();

  test.runIf(CAN_CONFINE)('fetches and pushes a private repository without ever holding the token', async () => {
    const { gitea, repo, stack, startIssue } = await scene({ polling: false });
    stack.configure({ routing: { sandbox: { enabled: true, writePaths: [stack.logDir] } } });
    await stack.start();
    const issue = await startIssue();
    const [path, branch] = [`/repos/${repo.fullName}`, `the-loop/issue-${issue.number}`];
    const sh = (script: string) => inAgent(stack, issue, script);
    const commit = (file: string) =>
      `mkdir -p $(dirname ${file}) && date +%N > ${file} && git add . && git commit -qm Work`;
    const onGitea = async () => `0: ${(await gitea.api('GET', `${path}/branches/${branch}`)).commit.id}`;

    expect(await sh(`${commit('work.txt')} && git push -q && git rev-parse HEAD`)).toBe(await onGitea());
    expect(
      await sh('env; git config --list; grep -r . $(cat .git/objects/info/alternates)/.. --exclude-dir objects'),
    ).not.toContain(gitea.token);
    expect(await sh(`${commit('.gitea/workflows/ci.yml')} && git push`)).toContain('CI workflows may not be changed');

    await gitea.api('POST', `${path}/contents/theirs.txt`, {
      by: 'maintainer',
      body: { branch, content: btoa('theirs') },
    });
    expect(await sh('git reset -q --hard HEAD~ && git push --force')).toContain('which this work item did not push');
    expect(await sh('git pull -q && cat theirs.txt')).toBe('0: theirs');

    if (HAS_LFS) {
      const large = 'git lfs install --local && git lfs track model.bin && echo large > model.bin';
      expect(await sh(`${large} && git add . && git commit -qm Large && git push`)).toMatch(/^0/);
      const media = await fetch(`${gitea.url}/api/v1${path}/media/model.bin?ref=${branch}`, {
        headers: { authorization: `token ${gitea.token}` },
      });
      expect(await media.text()).toBe('large\n');
      expect(await sh('rm -r model.bin .git/lfs/objects && git checkout -q model.bin && cat model.bin')).toBe(
        '0: large',
      );
    }

    await gitea.api('POST', `${path}/branch_protections`, { body: { rule_name: 'the-loop/*' } });
    expect(await sh(`${commit('late.txt')} && git push`)).toMatch(/^1: .*Not allowed to push to protected branch/s);
  });
});
