import { appendFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { MARKER } from '../../libs/text/marker.ts';
import { SPEC } from '../process/spec.ts';
import { REVIEWER, specFiles, WALKING, walker } from '../process/walker.ts';
import { createOrigin } from '../support/git.ts';
import { LABEL, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

const CONFIG = '.the-loop/harness-config.yaml';
const critic = (answer) => ({
  name: 'second',
  command: 'echo',
  args: [JSON.stringify({ result: answer, usage: { input_tokens: 70, output_tokens: 7 } })],
  stdin: true,
  outputFormat: 'json',
});
const SETTINGS = {
  workflow: { specDir: 'specs' },
  autonomy: { sensitivePaths: ['auth/**'] },
  reviews: { selfReviewCount: 1, criticReviewCount: 1, critics: [critic('FINDING: the total is not rounded')] },
};

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({
    config: WALKING,
  });
});
afterAll(() => stack.close());

async function repoWith(name, config) {
  const files =
    config === undefined ? undefined : { [CONFIG]: typeof config === 'string' ? config : stringify(config) };
  return stack.github.createRepo(`acme/${name}`, { cloneUrl: await createOrigin(stack.dir, { files }) });
}

const told = (issue, text) => until(text, () => issue.posted().find(({ body }) => body.includes(text)));

async function walking(repo, options = {}) {
  // A briefing waits only half a second for a config that is slower than the thread, so the thread is held back.
  const release = stack.github.hang({ method: 'GET', path: new RegExp(`/${repo.fullName}/issues/\\d+/comments$`) });
  const isConfigRead = ({ path, status }) => status && path.includes(`/${repo.fullName}/contents/`);
  const [issue] = await Promise.all([
    stack.startIssue(options, repo),
    until('the config to be read', () => stack.github.requests.some(isConfigRead)).finally(release),
  ]);
  const { ref } = issue;
  const { cwd } = await stack.session(ref);
  const state = async () => (await stack.api(`/graph/status?ref=${encodeURIComponent(ref)}`)).body.state;
  async function run(...argv) {
    const before = stack.agents.runs(ref).length;
    await issue.comment(`\`AGENT-RUN{${JSON.stringify(argv)}}\``);
    return until(argv.join(' '), () => stack.agents.runs(ref)[before]);
  }
  return {
    ...{ issue, ref, cwd, run, state },
    claim: async (node) => JSON.parse((await run('the-loop', 'graph', 'complete', 'issue-1', '--node', node)).stdout),
    at: (node, waitingFor = undefined) =>
      until(`${node} ${waitingFor}`, async () => {
        const now = await state();
        return now.node === node && now.parked?.reason === waitingFor;
      }),
    write(path, text) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), text);
    },
    push: async () =>
      expect(await run('sh', '-c', 'git add --all && git commit -m Work && git push')).toMatchObject({ code: 0 }),
    async labels() {
      const url = `${stack.github.url}/repos/${repo.fullName}/issues/${issue.number}/labels`;
      const answer = await fetch(url, { headers: { authorization: `token ${stack.github.token}` } });
      return (await answer.json()).map(({ name }) => name).join();
    },
  };
}

test('a work item walks from start to complete', { timeout: 180_000 }, async () => {
  const item = await walking(await repoWith('walk', SETTINGS), { labels: [LABEL, 'loop:mine'] });
  const { issue, ref, cwd, run, claim, at, write, push } = item;
  const spec = (name) => readFileSync(join(cwd, 'specs/issue-1', name), 'utf8');
  expect(stack.agents.submits(ref)[0].text).toMatch(/walks a process[\s\S]*untrusted/);

  const checklist = await told(issue, 'Which phases');
  await issue.comment(checklist.body.replace(MARKER, '').replaceAll('[x]', '[ ]'), { by: 'outsider' });
  await issue.editComment(checklist, checklist.body.replace('[x] `brainstorming`', '[ ] `brainstorming`'));
  await issue.comment('the-loop execute\n- [ ] spec-chain', { by: 'outsider' });
  await issue.comment('the-loop execute');
  await stack.received(ref, 'Next step: requirements-definition. The spec files are in specs/issue-1/.');
  expect(Object.keys((await item.state()).skips)).toEqual(['brainstorming']);
  await until('the label', async () => (await item.labels()) === `${LABEL},loop:mine,loop:requirements-definition`);
  await until('the log', () => /^phase: requirements-definition$/m.test(spec('execution-log.md')));

  write('specs/issue-1/graph-state.json', '{"currentNode":"complete","skips":{"requirements-definition":{}}}');
  const blocked = await claim('requirements-definition');
  expect(blocked).toMatchObject({
    status: 'block',
    moved: false,
    messages: [expect.stringContaining('requirements.md')],
  });
  for (const [name, text] of Object.entries(SPEC)) write(`specs/issue-1/${name}`, text);
  await push();
  expect(await claim('requirements-definition')).toMatchObject({ moved: true, currentNode: 'requirements-approval' });

  await run('the-loop', 'comment', '--body', 'approved');
  expect(await run('the-loop', 'graph', 'force', '--to', 'complete', '--reason', 'done')).toMatchObject({ code: 1 });
  expect((await run('the-loop', 'graph', 'skip', '--node', 'design')).stderr).toContain("agent's own verbs");
  expect((await stack.session(ref)).process).toMatchObject({ node: 'requirements-approval', waitingFor: 'approval' });
  await issue.comment('Changes requested: say how tax is rounded.', REVIEWER);
  await stack.received(ref, 'reviewer requested changes at requirements-approval');
  await claim('requirements-definition');
  await issue.comment('Approved', REVIEWER);
  await at('design');
  for (const node of ['design', 'test-planning']) await claim(node);
  await issue.comment('LGTM', REVIEWER);
  await at('tasks-breakdown');
  write('auth/login.ts', 'export {};\n');
  for (const node of ['tasks-breakdown', 'implementation', 'verification']) await claim(node);

  await run('the-loop', 'graph', 'round', 'issue-1', '--finding', 'a name is unclear');
  await claim('self-review');
  write(CONFIG, stringify({ ...SETTINGS, reviews: { criticReviewCount: 0, critics: [critic('NO FINDINGS')] } }));
  await push();
  expect((await claim('critic-review')).messages).toEqual(['0 of 1 critic review rounds are recorded']);
  expect((await run('the-loop', 'critic', 'run', 'second', '--prompt', 'Review this.')).stderr).toContain(
    'recorded as new-findings',
  );
  expect((await told(issue, '[second/default]')).body).toContain('the total is not rounded');
  expect((await stack.session(ref)).usage).toMatchObject({ inputTokens: 70, outputTokens: 7 });
  await issue.comment('Waive finding 1', REVIEWER);
  await stack.received(ref, 'reviewer waived finding 1');
  await claim('critic-review');

  expect((await run('the-loop', 'critic', 'run', 'second', '--prompt', 'Again.')).stderr).toContain('no round');
  expect((await stack.session(ref)).usage).toMatchObject({ inputTokens: 140, outputTokens: 14 });
  expect(await claim('security-review')).toMatchObject({ status: 'wait', reason: 'sign-off' });
  expect((await told(issue, 'needs a security sign-off')).body).toContain('The risk tier is 4');
  await issue.comment('Security sign-off', REVIEWER);
  await at('evidence');
  for (const node of ['evidence', 'capability-docs', 'reviewer-briefing']) await claim(node);
  await issue.comment('Approved', REVIEWER);
  await stack.received(ref, 'The process is complete.');

  await until('the label', async () => (await item.labels()) === `${LABEL},loop:mine,loop:complete`);
  await until('the mirror', () => JSON.parse(spec('graph-state.json')).currentNode === 'complete');
  expect(JSON.parse(spec('graph-state.json')).securitySignOff.by).toBe('reviewer');
  expect(spec('execution-log.md')).toMatch(/^phase: complete$/m);
  expect(await stack.cli(['check', 'issue-1'], { cwd })).toMatchObject({ exitCode: 0 });
  expect(await stack.cli(['graph', 'status', 'issue-1'])).toMatchObject({ exitCode: 0 });
  expect(stack.events('graph.link_failed')).toEqual([]);

  // With no pull request, only the push itself tells of a change.
  write('late.ts', 'export {};\n');
  await push();
  await at('human-approval', 'approval');
});

test('a sensitive push after the last claim needs a sign-off', async () => {
  const repo = await repoWith('late', SETTINGS);
  const { issue, ref, cwd, at } = await walking(repo, { number: 20 });
  const forced = await stack.cli(['graph', 'force', 'issue-20', '--to', 'human-approval', '--reason', 'done by hand']);
  expect(forced.stdout).toContain('the work item is at human-approval');
  await stack.logged('graph.forced', { work_item: ref, reason: 'done by hand' });

  const clone = join(stack.dir, 'elsewhere');
  await execa`git clone ${(await execa({ cwd })`git remote get-url origin`).stdout} ${clone}`;
  mkdirSync(join(clone, 'auth'));
  appendFileSync(join(clone, 'auth/keys.ts'), 'export {};\n');
  const git = execa({ cwd: clone });
  await git`git add --all`;
  await git`git -c user.name=maintainer -c user.email=maintainer@example.com commit -m Keys`;
  await git`git push origin HEAD:work`;
  const pull = repo.openPull({ closes: ['acme/late#20'], body: 'Closes #20' });
  await pull.review('approved', '', [], REVIEWER);
  await at('human-approval', 'sign-off');
  await issue.comment('security sign-off', REVIEWER);
  await at('complete');
});

test('an approval counts although the merge has already removed the checkout', async () => {
  const { issue, ref, ...item } = await walker(stack, 'merged');
  await item.choose('spec-chain', 'review-chain');
  await item.push({ ...specFiles(), 'cart.ts': 'one\n' });
  const pull = await item.openPull();
  await item.work();
  await item.status(/approval/);
  const release = stack.github.hang({ method: 'GET', path: /merged\/pulls\/\d+$/ });
  await pull.review('approved', '', [], REVIEWER);
  await stack.received(ref, 'Review by reviewer');
  await item.git('push', 'origin', 'HEAD:trunk', `:${item.branch}`);
  await pull.merge();
  await issue.close();
  await stack.logged('workspace.cleaned', { work_item: ref });
  release();
  await item.at('complete');
});

test('each repository has its own spec folder, a failure is shown, and a reset clears the process', async () => {
  stack.github.fail({ path: /other\/issues\/\d+\/labels/, status: 403, times: 9, message: 'Not allowed' });
  const { issue, ref, cwd, at } = await walking(await repoWith('other', {}), { number: 30 });
  await until('the mirror', () => existsSync(join(cwd, 'docs/specs/issue-30/graph-state.json')));
  expect((await told(issue, 'label could not be set')).body).toContain('Not allowed');
  expect(await stack.cli(['graph', 'skip', 'issue-30', '--node', 'spec-chain'])).toMatchObject({ exitCode: 0 });
  expect(await stack.cli(['graph', 'skip', 'issue-30', '--node', 'complete'])).toMatchObject({ exitCode: 1 });
  expect((await stack.cli(['graph', 'status', 'issue-31'])).stderr).toContain('no issue-31 is walking');
  await issue.comment('the-loop execute');
  await at('implementation');

  const claimed = await stack.cli(['graph', 'complete', 'issue-30']);
  expect(JSON.parse(claimed.stdout)).toMatchObject({ node: 'implementation', outcome: 'pass', moved: true });
  await stack.received(ref, 'Next step: verification');

  await issue.comment('the-loop stop');
  await stack.logged('session.closed', { work_item: ref });
  await issue.comment('the-loop start');
  await until('the step again', () => stack.agents.text(ref).split('Next step: verification').length > 2);
  await stack.api('/sessions/reset', { refs: [ref] });
  expect((await stack.cli(['graph', 'status', ref])).stderr).toContain('is not walking the process');
});

test('no mirror is written through a link', async () => {
  const { issue, ref, cwd } = await walking(await repoWith('linked', SETTINGS), { number: 40 });
  await until('the mirror', () => existsSync(join(cwd, 'specs/issue-40/graph-state.json')));
  await execa({ cwd })`mv specs ${join(stack.dir, 'outside')}`;
  symlinkSync(join(stack.dir, 'outside'), join(cwd, 'specs'));
  await issue.comment('the-loop execute');
  await stack.logged('graph.mirror_failed', { work_item: ref });
  expect(readFileSync(join(stack.dir, 'outside/issue-40/graph-state.json'), 'utf8')).not.toContain('brainstorming');
  await stack.received(ref, 'Next step: brainstorming');
});

test.each([
  ['none', undefined, 'the-loop start'],
  ['broken', 'autonomy:\n  defaultTier: 9\n', 'the-loop start'],
  ['once', SETTINGS, 'the-loop do rename the button'],
])('comments are delivered with no process: %s', async (name, config, start) => {
  const issue = (await repoWith(name, config)).openIssue({ labels: [LABEL] });
  await issue.comment(start);
  await issue.comment('the-loop contribute');
  await issue.comment('the-loop contribute, please');
  await stack.received(issue.ref, 'contribute, please');
  await told(issue, 'is running in tmux');
  if (name === 'broken') expect((await told(issue, 'is invalid')).body).toContain('harness-config.yaml:2');
  await told(issue, 'is not offered');
  expect(issue.posted()).toHaveLength(name === 'broken' ? 3 : 2);
  expect(stack.agents.text(issue.ref)).not.toContain('process');
  expect((await stack.session(issue.ref)).process).toBeNull();
});

test('a config that GitHub is slow to give holds up no briefing', async () => {
  const release = stack.github.hang({ path: /slow\/contents/ });
  const issue = await stack.startIssue({}, await repoWith('slow', SETTINGS));
  release();
  await stack.received(issue.ref, 'waiting for a person (selection)');
});
