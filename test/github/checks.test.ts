import { expect, test } from 'vitest';
import { readLackingPermissions } from '../../libs/store/permissions.ts';
import { timestamp } from '../support/github/model.ts';
import { useDesks } from './desk.ts';

const newDesk = useDesks();
const CHECKS_API = /\/check-(runs|suites)/;
const minutesAgo = (minutes) => Date.now() - minutes * 60_000;
const QUIET = { webhook: false };

async function withPull({ deny = undefined, at = undefined, ci = {} } = {}) {
  const desk = await newDesk({ routing: { ci: { settleSeconds: 0, ...ci } } });
  if (deny) desk.github.deny(deny);
  const pull = desk.repo.openPull({ body: 'Fixes #1', at });
  /** Makes us look at the checks, with a webhook that adds none. */
  async function look() {
    const payload = { action: 'edited', pull_request: { number: pull.number }, repository };
    await desk.github.deliver({ guid: crypto.randomUUID(), event: 'pull_request', payload });
    return verdicts();
  }
  const repository = { id: desk.repo.id, name: 'site', owner: { login: 'acme' } };
  const verdicts = async () => (await desk.told()).join('\n').match(/^(?!Step|https)[A-Z][\w ]+: .*/gm) ?? [];
  return { ...desk, pull, look, verdicts };
}

const TOKENS = [
  ['a token that may read checks', undefined],
  ['a fine-grained token', CHECKS_API],
];

test.each(TOKENS)('every conclusion that stops a merge is told, with %s', async (_name, deny) => {
  const { pull, verdicts, store } = await withPull({ deny, ci: { maxRounds: 20 } });
  const conclusions = 'success neutral skipped failure timed_out cancelled action_required stale waiting unheard_of';
  for (const conclusion of conclusions.split(' ')) {
    await pull.check(conclusion, conclusion);
    await verdicts();
  }
  await pull.run('broken', 'startup_failure', []);
  await verdicts();
  await pull.run('invalid', 'failure', []);
  await verdicts();
  await pull.run('unapproved', 'action_required', []);
  expect(await verdicts()).toEqual([
    ...['Failed: failure', 'Timed out: timed_out', 'Cancelled: cancelled', 'Waiting for a person: action_required'],
    ...['Never finished: stale', 'Waiting for a person: waiting', 'Failed: unheard_of'],
    ...['Did not start: broken', 'Did not start: invalid', 'Waiting for a person: unapproved'],
  ]);
  expect(await readLackingPermissions(store)).toEqual(
    deny ? [expect.stringMatching(/Checks of acme\/site.*classic/)] : [],
  );
});

test('without access to Actions, checks and a suite that did not start still arrive, until it is granted', async () => {
  const { pull, github, look, told, store } = await withPull();
  const grant = github.deny(/^\/actions/);
  await pull.check('unit', 'failure', { log: 'wrong', ...QUIET });
  await pull.run('broken', 'startup_failure', [], QUIET);
  await pull.run('idle', null, [], { app: 'some-app', ...QUIET });
  expect(await look()).toEqual(['Failed: unit', 'Did not start: github-actions']);
  expect((await told())[0]).toContain('Its log could not be read: GitHub answered 403');
  expect(await readLackingPermissions(store)).toEqual([expect.stringContaining('read Actions of acme/site')]);
  grant();
  await look();
  expect(await readLackingPermissions(store)).toEqual([]);
});

test.each(TOKENS)('only the latest word on a commit counts, with %s', async (_name, deny) => {
  const { pull, look } = await withPull({ deny });
  const job = (conclusion, name = 'test') => [{ name, conclusion }];
  for (const [earlier, later] of [
    ['failure', 'success'],
    ['cancelled', 'success'],
    ['failure', null],
  ]) {
    await pull.run(`${earlier} then ${later}`, earlier, job(earlier), QUIET);
    await pull.run(`${earlier} then ${later}`, later, later ? job(later) : [], QUIET);
  }
  await pull.run('did not start at first', 'startup_failure', [], QUIET);
  await pull.run('did not start at first', 'success', job('success'), QUIET);
  for (const conclusion of ['failure', 'success']) await pull.check('scan', conclusion, { app: 'scanner', ...QUIET });
  const rerun = await pull.run('run again', 'failure', job('failure'), { at: minutesAgo(5), ...QUIET });
  Object.assign(rerun, { attempt: 2, conclusion: null, at: timestamp() });
  expect(await look()).toEqual([]);

  // Another workflow's job of the same name replaces nothing, and nor does a run for another event.
  await pull.run('backend', 'failure', job('failure', 'build'), QUIET);
  await pull.run('frontend', 'success', job('success', 'build'), QUIET);
  await pull.run('backend', 'success', job('success', 'build'), { event: 'push', ...QUIET });
  expect(await look()).toEqual(['Failed: build']);
});

test('the jobs that a failure in their matrix cancelled are left out, and a failure on a later page is not', async () => {
  const { pull, look } = await withPull();
  const passing = Array.from({ length: 120 }, (_, index) => ({ name: `shard ${index}`, conclusion: 'success' }));
  const jobs = { e2e: 'cancelled', 'unit (20)': 'cancelled', 'unit (22)': 'failure' };
  const rest = Object.entries(jobs).map(([name, conclusion]) => ({ name, conclusion }));
  await pull.run('ci', 'failure', [...passing, ...rest], QUIET);
  expect(await look()).toEqual(['Failed: unit (22)', 'Cancelled: e2e']);
});

test('a failure that is mended while its log is read is not told', async () => {
  const { pull, github, told } = await withPull();
  const release = github.hang({ path: /storage/ });
  await pull.check('unit', 'failure', { log: 'wrong' });
  const telling = told();
  await expect.poll(() => github.requests.at(-1).path, { timeout: 30_000 }).toContain('storage');
  await pull.check('unit', 'success');
  release();
  expect(await telling).toEqual([]);
});

test.each([
  ['a re-run passes', (pull) => pull.check('unit', 'success'), 1],
  ['a push replaces the commit', (pull) => pull.push(), 1],
  ['another check passes', (pull) => pull.check('lint', 'success'), 0],
])('a message that still waits when %s is withdrawn only if it is untrue', async (_name, act, count) => {
  const { pull, settle, record } = await withPull();
  await pull.check('unit', 'failure');
  await settle();
  await act(pull);
  await settle();
  expect((await record()).session.outdated ?? []).toHaveLength(count);
});

test('what stops a merge with no check failing is told once, and costs no round', async () => {
  const { pull, repo, look, record } = await withPull({ at: minutesAgo(600) });
  repo.required.byProtection.push('unit', 'docs');
  repo.required.byRuleset.push('licence');
  pull.pull.hold = 'blocked';
  const suite = await pull.check('unit', 'success', QUIET);
  expect(await look()).toEqual([]);
  suite.checks[0].at = timestamp(minutesAgo(30));
  await look();
  pull.pull.hold = 'behind';
  await look();
  await pull.push(QUIET);
  await look();
  await pull.status('deploy', 'pending', { at: minutesAgo(500), ...QUIET });
  expect(await look()).toEqual([
    'Not reported: docs',
    'Not reported: licence',
    'Out of date: trunk',
    'Never finished: deploy',
  ]);
  expect(Object.values((await record()).session.ci)).toMatchObject([{ rounds: 0 }]);
});

test("a failure in the merge queue is told, but not another pull request's or an earlier commit's", async () => {
  const { pull, look } = await withPull();
  const queued = (number, at) => ({
    ...{
      event: 'merge_group',
      branch: `gh-readonly-queue/trunk/pr-${number}-abc`,
      sha: `${number}-${at}`,
      at,
      ...QUIET,
    },
  });
  await pull.check('old', 'failure', queued(pull.number, minutesAgo(30)));
  await pull.check('unit', 'success', { at: minutesAgo(20), ...QUIET });
  await pull.check('foreign', 'failure', queued(`${pull.number}1`, minutesAgo(10)));
  expect(await look()).toEqual([]);
  await pull.check('e2e', 'failure', queued(pull.number, minutesAgo(5)));
  expect(await look()).toEqual(['Failed: e2e (in the merge queue)']);
});

const clock = (second) => timestamp(Date.UTC(2026, 0, 1, 0, 0, second));
const logOf = (...steps) =>
  steps
    .flatMap(([second, ...lines]) => lines.map((line) => `${clock(second).replace('Z', '.5000000Z')} ${line}\r\n`))
    .join('');
const EXIT = '##[error]Process completed with exit code 1.';
const step = (name, conclusion, second) => ({ name, conclusion, from: clock(second), to: clock(second) });

test.each([
  ['in seconds of their own', [1, 2, 3]],
  ['within one second', [1, 1, 1]],
])('the step that failed the job is quoted, of three that fail %s', async (_name, [first, second, third]) => {
  const { pull, told } = await withPull();
  const log = logOf(
    [first, '##[group]Run make lint', '##[endgroup]', 'only advice', EXIT],
    [second, '##[group]Run make test', '##[endgroup]', 'tax is wrong', EXIT],
    [third, '##[group]Run make report', '##[endgroup]', 'no report', EXIT, 'Post job cleanup.'],
  );
  const steps = [step('Lint', 'success', first), step('Test', 'failure', second), step('Report', 'failure', third)];
  await pull.check('unit', 'failure', { log, steps });
  expect((await told())[0].split('\n').slice(3)).toEqual(['Step: Test', 'Run make test', 'tax is wrong', EXIT]);
});

test('with no word on the steps, the last one that failed is quoted', async () => {
  const { pull, told } = await withPull();
  const log = logOf(
    [1, '##[group]Run make lint', 'only advice', EXIT],
    [2, '##[group]Run acme/deploy@v1', '##[error]no such bucket'],
    [3, 'Post job cleanup.', '##[error]no cache'],
  );
  await pull.check('unit', 'failure', { log });
  expect((await told())[0].split('\n').slice(3)).toEqual(['Run acme/deploy@v1', '##[error]no such bucket']);
});

test('a log that is longer than any string can be is read for its tail', async () => {
  const { pull, told } = await withPull();
  const megabyte = Buffer.alloc(1024 ** 2, 'x');
  function* log() {
    for (let count = 0; count < 520; count++) yield megabyte;
    yield `\n${logOf([1, ...Array.from({ length: 5000 }, (_, index) => `line ${index}`), EXIT])}`;
  }
  await pull.check('unit', 'failure', { log });
  const lines = (await told())[0].split('\n').slice(3);
  expect([lines.length, ...lines.slice(-2)]).toEqual([40, 'line 4999', EXIT]);
});
