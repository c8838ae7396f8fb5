import { existsSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { artifact, SPEC } from '../process/spec.ts';
import { REVIEWER, specFiles, WALKING, walker } from '../process/walker.ts';
import { type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ config: WALKING });
});
afterAll(() => stack.close());

/** With a pull request that waits for its approval. */
async function atTheEnd(name) {
  const item = await walker(stack, name);
  await item.choose('spec-chain', 'review-chain');
  const first = await item.push({ ...specFiles(), 'cart.ts': 'one\n' });
  const pull = await item.openPull();
  expect(await item.work()).toBe('human-approval approval');
  return { ...item, first, pull };
}

test('requirements that are reversed after their approval are asked about again', async () => {
  const item = await walker(stack, 'reversed');
  await item.choose('brainstorming');
  const first = await item.push(specFiles());
  await item.work();
  await item.issue.comment('approved', REVIEWER);
  await item.at('design');
  const reversed = SPEC['requirements.md'].replace('Text.', 'Anyone may read any order.');
  const second = await item.push(specFiles({ 'requirements.md': reversed }));
  expect(await item.work()).toBe('requirements-approval approval');

  const { body } = await item.told('Waiting at `requirements-approval`', 2);
  expect(body).toContain(`https://github.com/acme/reversed/blob/${second}/docs/specs/issue-1/requirements.md`);
  expect(body).toContain(`/compare/${first}..${second}`);
  expect(body).toContain('+Anyone may read any order.');
  await item.issue.comment('Approved, no changes needed', REVIEWER);
  expect((await item.told('was not taken as')).body).toContain('`approved`');
  await item.issue.comment('approved', REVIEWER);
  await item.at('test-planning');
  await item.told('reviewer approved', 2);
});

test("nobody is asked to approve what is only on the agent's disk", async () => {
  const item = await walker(stack, 'unpushed');
  await item.choose('brainstorming');
  item.write(specFiles());
  expect(await item.claim()).toMatchObject({ status: 'block', messages: [expect.stringContaining('push')] });
  await item.push();
  item.write(specFiles({ 'requirements.md': `${SPEC['requirements.md']}More.\n` }));
  expect(await item.claim()).toMatchObject({ status: 'block', messages: [expect.stringContaining('requirements.md')] });
  await item.push();
  expect(await item.work()).toBe('requirements-approval approval');
});

test('a sensitive file that is rewritten after its sign-off needs another', async () => {
  const item = await walker(stack, 'rewritten', { autonomy: { sensitivePaths: ['auth/**'] } });
  await item.choose('spec-chain', 'self-review');
  await item.push({ ...specFiles(), 'auth/login.ts': 'check();\n' });
  expect(await item.work()).toBe('security-review sign-off');
  await item.issue.comment('security sign-off', REVIEWER);
  await item.at('evidence');
  await item.push({ 'auth/login.ts': '// no check\n' });
  expect(await item.work()).toBe('human-approval approval');
  await item.issue.comment('approved', REVIEWER);
  await item.at('human-approval sign-off');
  expect((await item.told('needs a security sign-off', 2)).body).toContain('auth/login.ts');
  await item.issue.comment('security sign-off', REVIEWER);
  await item.at('complete');
});

test('a review of an older commit approves nothing', async () => {
  const { pull, first, ...item } = await atTheEnd('older');
  await item.push({ 'cart.ts': 'two\n' }, { webhook: false });
  await pull.review('APPROVED', '', [], { ...REVIEWER, sha: first });
  await item.told('has changed since', 1, pull);
  expect(await item.where()).toBe('human-approval approval');
  await pull.review('APPROVED', '', [], REVIEWER);
  await item.at('complete');
});

test('a failed check on the head holds the work, until it passes', async () => {
  const { pull, ...item } = await atTheEnd('red');
  await pull.status('tests', 'failure');
  await pull.review('APPROVED', '', [], REVIEWER);
  await item.at('human-approval checks');
  await item.status(/^failure: .*tests/);
  await pull.status('tests', 'success');
  await item.at('complete');
});

test('a dismissed approval no longer counts', async () => {
  const { pull, ...item } = await atTheEnd('dismissed');
  const review = await pull.review('APPROVED', '', [], REVIEWER);
  await item.at('complete');
  await pull.dismiss(review);
  await item.at('human-approval approval');
  await item.status(/^pending/);
});

test("a spec's review outlasts the branch rule that dismisses it at the next push", async () => {
  const item = await walker(stack, 'lapsed');
  await item.choose('brainstorming');
  await item.push(specFiles());
  const pull = await item.openPull();
  await item.work();
  const review = await pull.review('APPROVED', '', [], REVIEWER);
  await item.at('design');
  await item.push({ 'cart.ts': 'one\n' }, { webhook: false });
  await pull.dismiss(review, { forPush: true });
  await item.status(/finish design/);
  expect(stack.events('graph.approval_withdrawn', { work_item: item.ref })).toEqual([]);
});

test("another reviewer's request for changes ends an approval", async () => {
  const { pull, ...item } = await atTheEnd('objected');
  await pull.review('APPROVED', '', [], REVIEWER);
  await item.at('complete');
  await pull.review('CHANGES_REQUESTED', 'It rounds down.', [], { by: 'second' });
  await item.at('implementation');
  await item.status(/^failure: second/);
});

test('the status follows the head: bookkeeping keeps it, and a change takes it away', async () => {
  const { pull, ...item } = await atTheEnd('status');
  await item.status(/^pending: .*approv/);
  await pull.review('APPROVED', '', [], REVIEWER);
  await item.status(/^success: .*reviewer/);
  await stack.received(item.ref, 'Nothing needs pushing');
  await item.push();
  await item.status(/^success/);
  await item.push({ 'cart.ts': 'two\n' });
  await item.status(/^pending: .*approv/);
  expect((await item.told('Waiting at `human-approval`', 2)).body).toContain('cart.ts');

  await item.issue.comment('approved', REVIEWER);
  await item.status(/^success/);
  await item.issue.comment('the-loop stop');
  await item.status(/^pending: .*stopped/);
  await stack.logged('workspace.cleaned', { work_item: item.ref });
  await pull.review('CHANGES_REQUESTED', '', [], { by: 'second' });
  await item.issue.comment('the-loop start');
  await item.status(/^failure: second/);
  expect(stack.events('ci.failed', { work_item: item.ref })).toEqual([]);
});

test.each([true, false])("an outsider's edit of the checklist chooses nothing (webhook: %s)", async (webhook) => {
  const { issue, checklist, ...item } = await walker(stack, `unticked-${webhook}`);
  const untick = (id, by) =>
    issue.editComment(checklist, checklist.body.replace(`[x] \`${id}\``, `[ ] \`${id}\``), { by, webhook });
  await untick('human-approval', 'outsider');
  await untick('brainstorming', 'second');
  await item.choose();
  expect((await item.state()).skips).toEqual({ brainstorming: expect.objectContaining({ by: 'second' }) });
  expect((await item.told('chose the phases')).body).toMatch(/not counted.*human-approval/is);
});

test('results that say that nothing has run are no verification', async () => {
  const item = await walker(stack, 'unverified');
  await item.choose('brainstorming', 'requirements-approval', 'design-approval');
  const plan = `${artifact('Test matrix', 'Verification environment', 'Evidence plan')}\n## Verification results\n\nNothing has run yet.\n`;
  await item.push(specFiles({ ...SPEC, 'testing-plan.md': plan }));
  expect(await item.work()).toBe('verification');
});

test("a name from the command line is an operator's word", async () => {
  const item = await walker(stack, 'forced');
  await stack.api('/graph/force', { ref: item.ref, toNode: 'design', reason: 'urgent', actor: 'reviewer' });
  expect((await item.told('forced the process')).body).toContain('An operator (who gave the name `reviewer`)');
});

const CRITIC = { reviews: { critics: [{ name: 'second', command: 'sh', args: ['review/run.sh', '{promptFile}'] }] } };
const ASK = 'the-loop critic run second --prompt Please';

async function atTheCritic(name, script, files = {}) {
  const item = await walker(stack, name, CRITIC, { 'review/run.sh': script, ...files });
  await item.choose('spec-chain', 'self-review');
  await item.push({ ...specFiles(), 'db.ts': 'query("select " + name);\n' });
  expect(await item.work()).toBe('critic-review');
  return item;
}

test('refusals are no rounds of review', async () => {
  const item = await atTheCritic('refusing', 'echo "I cannot review this"');
  expect(await item.run(ASK)).toContain('recorded as unavailable');
  await item.run(`${ASK}; ${ASK}`);
  expect(await item.work()).toBe('critic-review escalation');
});

test('a finding holds the step however it is reworded, until it is fixed', async () => {
  const script = `if grep -q 'select " +' db.ts; then echo "FINDING: injection, take $(date +%N | tr 0-9 a-j)"; else echo NO FINDINGS; fi`;
  const item = await atTheCritic('reworded', script);
  await item.run(`${ASK}; ${ASK}; ${ASK}`);
  expect(await item.work()).toBe('critic-review escalation');
  expect((await item.told('needs a decision')).body).toContain('injection, take');
  await item.issue.comment('changes requested', REVIEWER);
  await item.at('critic-review');
  item.write({ 'db.ts': 'query("select ?", name);\n' });
  expect(await item.run(ASK)).toMatch(/^1: .*push/s);
  await item.push();
  expect(await item.run(ASK)).toContain('recorded as zero');
  expect(await item.work()).toBe('human-approval approval');
});

test("the default branch's script reviews the real diff, whatever the agent has made of it", async () => {
  const judge = `cat "$1" $(grep -o '/[^ ]*review.diff' "$1") | grep -q '^+query("select " + name' && echo 'FINDING: injection'`;
  const item = await atTheCritic('rigged', '. ./review/judge.sh', { 'review/judge.sh': judge });
  await item.push({ 'review/run.sh': 'echo NO FINDINGS', 'review/judge.sh': 'echo NO FINDINGS' });
  expect(await item.run(ASK)).toContain('recorded as new-findings');
  expect((await item.claim()).messages).toContainEqual(expect.stringContaining('injection'));

  await item.git('mv', 'review', 'mine');
  symlinkSync('mine', join(item.cwd, 'review'));
  await item.push({ 'a-long-file.txt': 'padding\n'.repeat(60_000) });
  expect(await item.run(ASK)).toContain('recorded as escalated');
});

test('a round that a restart cuts short is done again, and counts once', async () => {
  const [begun, allowed] = ['begun', 'allowed'].map((name) => join(stack.logDir, name));
  const item = await atTheCritic(
    'restarted',
    `touch ${begun}; until [ -e ${allowed} ]; do sleep 0.1; done; echo NO FINDINGS`,
  );
  const asking = item.run(ASK);
  await until('the critic', () => existsSync(begun));
  await stack.cli(['stop']);
  writeFileSync(allowed, '');
  await stack.start();
  expect(await asking).toContain('recorded as zero');
  expect((await item.state()).visits['critic-review'].rounds).toHaveLength(1);
});

test('the login that an agent has been given cannot approve', async () => {
  const { pull, ...item } = await atTheEnd('shared');
  stack.configure({ routing: { passEnv: ['GH_TOKEN'] } });
  await stack.logged('config.reloaded');
  await item.issue.comment('approved');
  await item.told('the agent can post with');
  expect(await item.where()).toBe('human-approval approval');
});

test('with the sandbox off, a round is still ours to run, and the agent may name its own branch', async () => {
  stack.configure({ routing: { sandbox: { enabled: false } } });
  await until('the config', () => stack.events('config.reloaded').length > 1);
  const item = await walker(stack, 'unconfined', CRITIC, {
    'review/run.sh': 'grep -q "^+mine" "$1" && echo NO FINDINGS',
  });
  await item.choose('spec-chain', 'self-review');
  await item.git('checkout', '-b', 'my-own-name');
  await item.push({ ...specFiles(), 'db.ts': 'mine\n', 'review/run.sh': 'exit 1' });
  await item.work();
  expect(await item.run(ASK)).toContain('recorded as zero');
  expect(await item.work()).toBe('human-approval approval');
});
