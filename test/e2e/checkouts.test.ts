import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createOrigin, inAgent } from '../support/git.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    config: ({ dir, logDir }) => ({
      routing: {
        spawnWorkdir: undefined,
        sandbox: { enabled: CAN_CONFINE, writePaths: [logDir] },
        workspace: { setup: [`git fetch; touch ${dir}/by-setup; echo "$GH_TOKEN" > ~/set-up`] },
      },
    }),
  });
});
afterAll(() => stack.close());

async function started(name: string) {
  const origin = await createOrigin(stack.dir, { files: { '.gitignore': '.env\n' } });
  const repo = stack.github.createRepo(`acme/${name}`, { cloneUrl: origin });
  const issue = await stack.startIssue({}, repo);
  const git = async (...args: string[]) => (await execa('git', args, { cwd: origin })).stdout;
  return { origin, repo, issue, git, cwd: stack.agents.starts(issue.ref)[0].cwd };
}

const restart = async (issue) => {
  const before = stack.events('session.spawned', { work_item: issue.ref }).length;
  await issue.comment('the-loop start');
  await until('the next agent', () => stack.events('session.spawned', { work_item: issue.ref }).length > before);
};

describe.runIf(CAN_CONFINE)('a confined agent', () => {
  test('pushes its branch, finds it after a stop and a start, and leaves no notice once it is merged', async () => {
    const { issue, git, origin, cwd } = await started('pushing');
    const branch = `the-loop/issue-${issue.number}`;
    const sh = (script: string) => inAgent(stack, issue, script);
    expect(stack.agents.text(issue.ref)).toContain(`Your branch is ${branch}.`);
    expect([await sh('cat ~/set-up'), existsSync(join(stack.dir, 'by-setup'))]).toEqual(['0: ', false]);
    expect(await sh('echo work > work.txt && git add . && git commit -qm Work && git push -q')).toBe('0: ');
    expect(await git('log', '-1', '--format=%s by %an', branch)).toBe('Work by the-loop');
    expect(await sh('git push origin HEAD:trunk')).toContain(`may push only the branch ${branch}`);
    expect(await sh(`ls ${origin}`)).toContain('No such file');
    expect(await sh('touch "$(cat .git/objects/info/alternates)/planted"')).toContain('Read-only');

    await issue.comment('the-loop stop');
    await stack.logged('workspace.cleaned', { work_item: issue.ref });
    await restart(issue);
    expect(await sh('git branch --show-current; cat work.txt')).toBe(`0: ${branch}\nwork`);
    await sh('echo more >> work.txt && git commit -qam More && git push');

    const identity = ['-c', 'user.name=maintainer', '-c', 'user.email=maintainer@example.invalid'];
    await git(
      'branch',
      '--force',
      'trunk',
      await git(...identity, 'commit-tree', '-p', 'trunk', '-m', 'All', `${branch}^{tree}`),
    );
    await git('branch', '-D', branch);
    expect(await sh('git fetch -q --prune && git log -1 --format=%s origin/trunk')).toBe('0: All');
    await issue.close();
    await until('the second removal', () => stack.events('workspace.cleaned', { work_item: issue.ref }).length === 2);
    expect([existsSync(cwd), stack.events('workspace.kept')]).toEqual([false, []]);
  });
});

test('the ticket and the agent are told of code that may be old', async () => {
  const { origin, repo } = await started('away');
  renameSync(origin, `${origin}.away`);
  const issue = await stack.startIssue({}, repo);
  const { body } = await until('the notice', () => issue.posted().find(({ body }) => body.includes('may be behind')));
  expect(body).not.toContain(stack.dir);
  expect(stack.agents.text(issue.ref)).toContain('may be behind');
  expect((await stack.logged('workspace.incomplete', { work_item: issue.ref })).error).toContain(origin);
});

test("a stop, a cleanup and a reset each leave the checkout to be recovered, and spare a person's pane", async () => {
  const { issue, cwd } = await started('removed');
  const run = async (...args: string[]) => {
    const { exitCode, stdout, stderr } = await stack.cli(args);
    return `${exitCode}: ${stdout}${stderr}`;
  };
  writeFileSync(join(cwd, '.env'), 'by hand');
  expect(await run('sessions', 'stop', issue.ref)).toMatch(/^0: .*the-loop checkouts recover \w{8}/s);
  expect(await run('checkouts', 'recover', `Acme/Removed#${issue.number}`)).toBe(
    `0: ${issue.ref}: recovered its checkout to ${cwd}`,
  );
  await restart(issue);
  expect(readFileSync(join(cwd, '.env'), 'utf8')).toBe('by hand');

  const name = `loop-github-acme-removed-${issue.number}`;
  const pane = (await stack.tmux.run('split-window', '-P', '-F', '#{pane_id}', '-t', `=${name}:`, 'sleep 600')).trim();
  writeFileSync(join(cwd, 'draft.txt'), 'unsaved');
  const [, left] = /a person opened, in the tmux session (\S+)/.exec(await run('sessions', 'cleanup', issue.ref)) ?? [];
  expect((await stack.tmux.run('list-panes', '-t', `=${left}:`, '-F', '#{pane_id} #{pane_dead}')).trim()).toBe(
    `${pane} 0`,
  );
  expect(await stack.tmux.sessions()).not.toContain(name);
  await restart(issue);
  await run('sessions', 'reset', issue.ref);

  const listed = async () =>
    JSON.parse((await stack.cli(['checkouts', 'list', '--format', 'json'])).stdout).filter(
      ({ ref }) => ref === issue.ref,
    );
  const [cleaned, reset] = await listed();
  expect(cleaned).toMatchObject({ expiresAt: null, unsaved: ['1 untracked file: draft.txt'] });
  expect(Date.parse(reset.expiresAt) - Date.parse(reset.setAsideAt)).toBe(14 * 86_400_000);
  expect(await run('checkouts', 'list')).toMatch(new RegExp(`${cleaned.id} .* never .*draft.txt`));
  expect(await run('checkouts', 'discard', issue.ref)).toMatch(/^2: .*has several/);
  expect(await run('checkouts', 'recover', cleaned.id, '--to', stack.dir)).toMatch(
    /^1: .*exists, so nothing was moved/,
  );
  await run('checkouts', 'recover', ` ${cleaned.id.toUpperCase()}`, '--to', 'rescued');
  expect(readFileSync(join(stack.dir, 'rescued/draft.txt'), 'utf8')).toBe('unsaved');
  await run('checkouts', 'discard', issue.ref);
  expect(await listed()).toEqual([]);
  expect(await run('checkouts', 'recover', '../..')).toMatch(/^2: .*invalid work item ref/);
  expect(await run('checkouts', 'recover', reset.id)).toMatch(/^1: .*no checkout of/);
});

test.runIf(CAN_CONFINE)('a clone in spawnWorkdir fetches and pushes too', async ({ onTestFinished }) => {
  const own = await startStack({
    config: ({ logDir }) => ({ routing: { sandbox: { enabled: true, writePaths: [logDir] } } }),
  });
  onTestFinished(() => own.close());
  const cloneUrl = await createOrigin(own.dir);
  await execa('git', ['clone', '--no-local', cloneUrl, own.workdir]);
  const issue = await own.startIssue({}, own.github.createRepo('acme/given', { cloneUrl }));
  const branch = `the-loop/issue-${issue.number}`;
  const script = `git pull -q && git commit -q --allow-empty -m Work && git push -q origin HEAD:refs/heads/${branch}`;
  expect(await inAgent(own, issue, script)).toBe('0: ');
  expect((await execa('git', ['log', '-1', '--format=%s', branch], { cwd: cloneUrl })).stdout).toBe('Work');
});
