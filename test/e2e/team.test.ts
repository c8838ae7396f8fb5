import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { agentHarness } from '../support/agent/agent-log.ts';
import { createOrigin } from '../support/git.ts';
import { LABEL, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

// The stand-in's token is `maintainer`'s, so here that is the bot.

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    config: ({ logDir }) => ({
      polling: { backstopSeconds: 0, intervalSeconds: 0.2 },
      routing: { authorizedUsers: ['lead'], spawnWorkdir: undefined, membershipCacheSeconds: 0 },
      repositories: {
        'acme/api': {
          authorizedUsers: ['alice'],
          defaultHarness: 'second',
          harnesses: { second: { ...agentHarness(logDir), readyPattern: '^> ', env: { WHICH: 'second' } } },
          model: 'large',
          baseBranch: 'develop',
          instructions: 'Every endpoint needs a test.',
          workspace: { setup: ['echo api > set-up'] },
          budgets: { perDay: { turns: 2 } },
        },
        'acme/web*': {
          authorizedUsers: ['bob'],
          workspace: { setup: ['echo web > set-up'] },
          budgets: { perItem: { turns: 3 } },
          maxLiveSessions: 5,
          choices: { models: { scripted: ['small'] }, baseBranches: ['dev*'] },
        },
        'acme/team-*': { authorizedUsers: ['lead', 'team:acme/devs'], waitNoticeSeconds: 0.5 },
        'acme/cached': { authorizedUsers: ['role:write'], membershipCacheSeconds: 600 },
        'acme/habits-*': { triggers: { mention: true, assignment: true, mentionOnly: true } },
        'acme/archive': { enabled: false },
      },
    }),
  });
});
afterAll(() => stack.close());

/** Its branch `develop` has a file that `trunk` lacks. */
async function repository(name: string) {
  const origin = await createOrigin(stack.dir);
  const files = { 'README.md': '# Next\n' };
  const next = await createOrigin(stack.dir, { files, defaultBranch: 'develop' });
  await execa('git', ['fetch', next, 'develop:develop'], { cwd: origin });
  return stack.github.createRepo(`acme/${name}`, { cloneUrl: origin });
}

async function startAs(by: string, repo, command = 'the-loop start') {
  const issue = repo.openIssue({ labels: [LABEL] });
  await issue.comment(command, { by });
  await stack.logged('dispatch.succeeded', { work_item: issue.ref });
  const [{ cwd, argv, env }] = stack.agents.starts(issue.ref);
  return { issue, argv, env, file: (name) => readFileSync(join(cwd, name), 'utf8') };
}

const posted = (issue, text: string) => issue.posted().filter(({ body }) => body.includes(text));
const told = (issue, text: string) => until(`the notice "${text}"`, () => posted(issue, text)[0]);
const refused = ({ comment }) =>
  stack.logged('routing.dropped', { comment_id: comment.nodeId, reason: 'unauthorized-actor' });

test('two repositories have their own agent, people, setup and budgets', async () => {
  const [apiRepo, webRepo] = await Promise.all([repository('api'), repository('web')]);
  const [api, web] = await Promise.all([startAs('alice', apiRepo), startAs('bob', webRepo)]);
  expect([api.env.WHICH, api.argv.slice(-2), api.file('set-up'), api.file('README.md')]).toEqual([
    'second',
    ['--model', 'large'],
    'api\n',
    '# Next\n',
  ]);
  expect([web.env.WHICH, web.argv.includes('--model'), web.file('set-up'), web.file('README.md')]).toEqual([
    undefined,
    false,
    'web\n',
    '# Shop\n',
  ]);
  expect([api, web].map(({ issue }) => stack.agents.text(issue.ref).includes('Every endpoint needs a test.'))).toEqual([
    true,
    false,
  ]);
  await refused(await api.issue.comment('the-loop stop', { by: 'bob' }));
  await refused(await web.issue.comment('the-loop stop', { by: 'lead' }));

  // The second turn of the repository's day, though the first of its work item.
  const other = await startAs('alice', apiRepo);
  await told(other.issue, 'the limit of 2 turns for this repository in a day');
  for (const text of ['second turn', 'third turn']) {
    expect(posted(web.issue, 'is paused')).toEqual([]);
    await web.issue.comment(text, { by: 'bob' });
    await stack.received(web.issue.ref, text);
  }
  await told(web.issue, 'the limit of 3 turns for one work item');

  const archived = (await repository('archive')).openIssue({ labels: [LABEL] });
  await archived.comment('the-loop start', { by: 'lead' });
  await stack.logged('routing.dropped', { reason: 'disabled-event' });
  expect(stack.events(undefined, { work_item: archived.ref })).toEqual([]);
});

test('a start picks its model and base, also where a stop has left the checkout and the agent', async () => {
  stack.configure({
    repositories: { 'acme/web-2': { tmux: { killHarnessOnClose: false }, workspace: { setup: [] } } },
  });
  const { issue, file } = await startAs('bob', await repository('web-2'));
  await issue.comment('the-loop stop', { by: 'bob' });
  await issue.comment('the-loop start model=small base=develop', { by: 'bob' });
  const { argv } = await until('the second agent', () => stack.agents.starts(issue.ref)[1]);
  expect([argv.slice(-2), file('README.md')]).toEqual([['--model', 'small'], '# Next\n']);

  const lost = stack.github
    .createRepo('acme/web-3', { cloneUrl: await createOrigin(stack.dir) })
    .openIssue({ labels: [LABEL] });
  await lost.comment('the-loop start base=develop', { by: 'bob' });
  await told(lost, 'If there is no branch `develop`');
  expect(stack.agents.starts(lost.ref)).toEqual([]);
});

test("a team's members are obeyed; while it cannot be read their comments wait, and nobody else's", async () => {
  const devs = [...Array.from({ length: 120 }, (_, index) => `member-${index}`), 'Carol', 'dave'];
  stack.github.teams.set('acme/devs', devs);
  const { issue } = await startAs('carol', await repository('team-shop'));
  devs.pop();
  await refused(await issue.comment('I have left', { by: 'dave' }));

  const mend = stack.github.fail({ path: /\/teams\//, status: 404, times: Number.POSITIVE_INFINITY });
  const first = await issue.comment('first of carol', { by: 'carol' });
  const strangers = await issue.comment('the-loop stop', { by: 'stranger' });
  await issue.comment('second of carol', { by: 'carol' });
  await issue.comment('from the lead', { by: 'lead' });
  await stack.received(issue.ref, 'from the lead');
  await told(issue, 'Nothing is lost');
  expect(stack.agents.text(issue.ref)).not.toContain('of carol');
  expect((await stack.api('/status')).body.warnings).toContainEqual(
    expect.stringMatching(/team:acme\/devs cannot be read.*read:org/),
  );
  expect((await stack.cli(['explain', first.comment.url])).stdout).toMatch(/It is waiting.*team:acme\/devs/);

  await stack.cli(['restart']);
  mend();
  await issue.comment('third of carol', { by: 'carol' });
  await stack.received(issue.ref, 'third of carol');
  await refused(strangers);
  expect(stack.agents.text(issue.ref).match(/\w+(?= of carol)/g)).toEqual(['first', 'second', 'third']);
  expect([posted(issue, 'Nothing is lost').length, posted(issue, 'was not acted on')]).toEqual([1, []]);
});

test('a renamed repository keeps its people, until the config has an entry for its new name', async () => {
  stack.configure({ repositories: { 'acme/before': { authorizedUsers: ['alice'] } } });
  const repo = await repository('before');
  const { issue } = await startAs('alice', repo);
  repo.rename('acme/after');
  await refused(await repo.openIssue({ labels: [LABEL] }).comment('the-loop start', { by: 'lead' }));
  const pull = repo.openPull({ body: 'Closes #1', closes: ['acme/after#1'] });
  await pull.comment('on the pull request', { by: 'alice' });
  await stack.received('github:acme/before#1', 'on the pull request');

  stack.configure({ repositories: { 'acme/before': undefined, 'acme/after': { authorizedUsers: ['bob'] } } });
  await issue.comment('from its new owner', { by: 'bob' });
  await stack.received('github:acme/before#1', 'from its new owner');
});

test('write access is asked for once in its time, and reading is not enough', async () => {
  const repo = await repository('cached');
  Object.assign(repo.collaborators, { erin: 'write', reader: 'triage' });
  const { issue } = await startAs('erin', repo);
  await refused(await issue.comment('the-loop stop', { by: 'reader' }));
  await issue.comment('carry on', { by: 'erin' });
  await stack.received(issue.ref, 'carry on');
  expect(stack.github.requests.filter(({ path }) => path.includes('cached/collaborators'))).toHaveLength(1);
});

test('a collaborator who is not authorized is told once, and a stranger never', async () => {
  const repo = await repository('plain');
  Object.assign(repo.collaborators, { frank: 'write', grace: 'write' });
  const issue = repo.openIssue({ labels: [LABEL] });
  for (const by of ['stranger', 'frank', 'frank', 'grace']) await issue.comment('the-loop start', { by });
  await told(issue, '`grace` is not among those');
  expect(issue.posted().map(({ body }) => /`(\w+)` is not/.exec(body)?.[1])).toEqual(['frank', 'grace']);
});

test.each(['webhook', 'poll'])('by %s, a mention or an assignment starts a session with no label', async (way) => {
  const repo = await repository(`habits-${way}`);
  const options = { by: 'lead', webhook: way === 'webhook' };
  if (way === 'poll') {
    const seen = () => stack.github.requests.filter(({ path }) => path.endsWith('habits-poll/issues/comments'));
    stack.configure({ polling: { enabled: true, sources: [{ repos: [repo.fullName], label: LABEL }] } });
    await stack.cli(['restart']);
    await until('two polls', () => seen().length > 1);
  }
  const [mentioned, assigned, forged] = [repo.openIssue(), repo.openIssue(), repo.openIssue()];
  await forged.assign('maintainer', { ...options, by: 'stranger' });
  await forged.assign('lead', options);
  await mentioned.comment('@maintainer please mend the totals', options);
  await assigned.assign('maintainer', options);
  await stack.received(mentioned.ref, 'please mend the totals');
  await stack.logged('dispatch.succeeded', { work_item: assigned.ref });
  await stack.logged('routing.dropped', { work_item: forged.ref, reason: 'unauthorized-actor' });
  expect(await stack.session(forged.ref)).toBeUndefined();

  const { comment } = await assigned.comment('Shall we round up?', options);
  await stack.logged('dispatch.deferred', { comment_id: comment.nodeId });
  await assigned.comment('@maintainer do as we said', options);
  await stack.received(assigned.ref, 'do as we said');
  expect(stack.agents.submits(assigned.ref).map(({ text }) => /round up[\s\S]*as we said/.test(text))).toEqual([
    false,
    true,
  ]);
  await assigned.comment('the-loop help', options);
  await told(assigned, 'Assigning the ticket to');
});
