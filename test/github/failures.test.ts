import { expect, onTestFinished, test, vi } from 'vitest';
import { failureOf } from '../../libs/platform/errors.ts';
import { consumeOnce } from '../../libs/queue/consume.ts';
import { SHARED_KEY } from '../../libs/queue/lanes.ts';
import { readLackingPermissions } from '../../libs/store/permissions.ts';
import { alertsConsumer } from '../../services/notifier/alerts.ts';
import { noticesConsumer } from '../../services/notifier/notices.ts';
import { LABEL } from '../dispatcher/scene.ts';
import { until } from '../support/until.ts';
import { serve } from './context.ts';
import { useDesks } from './desk.ts';

const newDesk = useDesks();
const QUIET = { webhook: false };
const ALWAYS = { times: Number.POSITIVE_INFINITY };
const PAGE = '<!doctype html><title>Sign in</title>';
const texts = (messages) => messages.map((each) => each.split('\n')[1]);
const outcomeOf = (reading) => reading.then((value) => ({ kind: 'answered', value }), failureOf);
const graphqlError = (type, more = {}) => ({
  path: /graphql/,
  status: 200,
  body: { errors: [{ type, message: 'No.', ...more }] },
});

test.each(['issues/comments', 'issues/events', 'issues', 'pulls', 'pulls/comments'])(
  'while the listing %s answers 502, everything arrives, and once',
  async (listing) => {
    const { github, repo, issue, poll, told, record } = await newDesk();
    const pull = repo.openPull({ body: 'Fixes #1' });
    await poll();
    const mend = github.fail({ path: new RegExp(`site/${listing}$`), status: 502, body: PAGE, ...ALWAYS });
    const later = (seconds) => ({ at: Date.now() + seconds * 1000, ...QUIET });
    await issue.comment('one', later(1));
    await pull.review('COMMENTED', 'two', [{ path: 'tax.ts', line: 1, body: 'three' }], later(2));
    await issue.unlabel(LABEL, later(3));
    expect((await poll()).errors).toEqual([
      expect.stringMatching(/its listing of .* fails: GitHub answered 502: Bad Gateway$/),
    ]);
    expect([texts(await told()), (await record()).label.present]).toEqual([['one', 'two', 'three'], false]);
    mend();
    expect((await poll()).errors).toEqual([]);
    expect(await told()).toHaveLength(3);
  },
);

test('a listing that fails from the first poll on loses nothing', async () => {
  const { github, issue, poll, told } = await newDesk();
  const mend = github.fail({ path: /\/comments$/, status: 404, ...ALWAYS });
  expect((await poll()).errors).toEqual([expect.stringContaining('404')]);
  await issue.comment('meanwhile', { at: Date.now() + 2000, ...QUIET });
  mend();
  await poll();
  expect(texts(await told())).toEqual(['meanwhile']);
});

test.each([403, 409, 502])("one ticket's %i holds up no other, and its start is found later", async (status) => {
  const { github, repo, poll, record } = await newDesk();
  const old = { at: Date.now() - 3_600_000, ...QUIET };
  const issues = [2, 3].map(() => repo.openIssue({ labels: [LABEL], ...old }));
  for (const issue of issues) await issue.comment('the-loop start', old);
  const started = () => Promise.all(issues.map(async (issue) => Boolean((await record(issue))?.session)));
  const mend = github.fail({ path: /issues\/3\/comments$/, status, ...ALWAYS });
  expect((await poll()).errors).toEqual([expect.stringContaining(String(status))]);
  expect(await started()).toEqual([true, false]);
  mend();
  await poll();
  expect(await started()).toEqual([true, true]);
});

test('reviews that were refused arrive once the permission is there, and `status` names it meanwhile', async () => {
  const { github, repo, store, issue, poll, told } = await newDesk();
  const pull = repo.openPull({ body: 'Fixes #1' });
  await poll();
  const grant = github.deny(/^\/pulls/);
  await pull.review('COMMENTED', 'refused at first', [], { at: Date.now() + 1000, ...QUIET });
  await issue.comment('goes on', QUIET);
  await poll();
  expect(await readLackingPermissions(store)).toEqual([expect.stringContaining('read Pull requests of acme/site')]);
  grant();
  await poll();
  expect([texts(await told()), await readLackingPermissions(store)]).toEqual([['goes on', 'refused at first'], []]);
});

test('an entry that makes no sense is logged once, and costs no other', async () => {
  const { github, issue, poll, told, events } = await newDesk();
  await poll();
  const { delivery } = await issue.comment('good', QUIET);
  const body = [null, { ...delivery.payload.comment, id: 5, node_id: null }, delivery.payload.comment];
  github.fail({ path: /site\/issues\/comments$/, status: 200, body, times: 2 });
  expect([(await poll()).errors, (await poll()).errors, texts(await told())]).toEqual([[], [], ['good']]);
  expect((await events('poll.item_error')).map(({ error }) => error)).toEqual([
    expect.stringContaining('is passed over'),
    'entry 5 of /repos/acme/site/issues/comments is passed over, because it has no usable node_id',
  ]);
});

test.each(['RATE_LIMIT', 'RATE_LIMITED'])(
  "GraphQL's %s pauses GraphQL alone, and what needed it arrives afterwards",
  async (type) => {
    const { github, repo, issue, poll, told, record, context } = await newDesk();
    await poll();
    const pull = repo.openPull({ closes: ['acme/site#1'] });
    github.fail(graphqlError(type));
    await pull.comment('linked by hand');
    expect(await told()).toEqual([]);
    const outsiders = repo.openIssue({ labels: [LABEL], by: 'outsider' });
    await outsiders.comment('the-loop start', QUIET);
    for (const word of ['one', 'two']) {
      await issue.comment(word, QUIET);
      await poll();
    }
    expect(texts(await told())).toEqual(['one', 'two']);
    expect(github.requests.filter(({ path }) => path === '/graphql')).toHaveLength(1);
    expect((await context.store.rateLimits.quota('github')).pausedUntil).toBeUndefined();

    vi.setSystemTime(Date.now() + 61_000);
    onTestFinished(() => void vi.useRealTimers());
    expect((await poll()).errors).toEqual([]);
    expect((await record(outsiders)).session.status).toBe('active');
    expect(texts(await told())).toEqual(['one', 'two', 'linked by hand']);
  },
);

test('GraphQL has no answer only where that is certain', async () => {
  const { github, repo, context, place } = await newDesk();
  const pull = repo.openPull({ closes: ['hidden/away#1', 'acme/site#1'] });
  const ask = (number = pull.number) =>
    outcomeOf(context.platforms.codeHost(place).pulls.readClosingIssues({ ...place, repo: 'site', number }));
  expect(await ask()).toMatchObject({ value: [{ repo: 'site', number: 1 }] });
  expect(await ask(99)).toMatchObject({ value: [] });
  const none = { kind: 'answered', value: [] };
  for (const [fault, expected] of [
    ...[undefined, 'INTERNAL', 'FORBIDDEN', 'NOT_FOUND'].map((type) => [graphqlError(type), { kind: 'transient' }]),
    [{ path: /graphql/, status: 200, body: { data: { repository: null } } }, { kind: 'transient' }],
    [{ path: /graphql/, status: 404, body: PAGE }, { kind: 'transient' }],
    [{ path: /graphql/, status: 403 }, { kind: 'permanent' }],
    [{ path: /graphql/, status: 404 }, none],
    [graphqlError(undefined, { extensions: { code: 'undefinedField' } }), none],
  ]) {
    github.fail(fault);
    expect(await ask(), JSON.stringify(fault)).toMatchObject(expected);
  }
});

test('a transferred issue is taken for what it is now, and never for the one with its new number', async () => {
  const { github, repo, start, poll, told, record, context, place } = await newDesk();
  const [namesake, moving] = [await start(repo, { number: 3 }), repo.openIssue({ number: 15 })];
  await poll();
  await moving.unlabel(LABEL, { at: Date.now() + 1000, ...QUIET });
  await moving.label(LABEL, { at: Date.now() + 2000, ...QUIET });
  const docs = github.createRepo('acme/docs');
  repo.transferIssue(15, 'acme/docs', 3);
  await repo.openPull({ body: 'Fixes #15' }).comment('the-loop start\nand mind the tax');
  await poll();
  expect([await told(namesake), (await record(namesake)).label, (await record(namesake)).pulls]).toEqual([
    [],
    undefined,
    undefined,
  ]);
  expect(await record({ number: 3 }, docs)).toMatchObject({ item: { repo: 'docs' }, session: { status: 'active' } });

  await context.platforms.tracker(place).post({ ...place, repo: 'site', number: 15 }, 'follows the issue');
  expect(moving.posted()).toHaveLength(1);
});

test("a redirect starts nothing in another owner's repository", async () => {
  const { github, repo, settle, record } = await newDesk();
  const sold = github.createRepo('acme/sold');
  const issue = sold.openIssue({ labels: [LABEL] });
  sold.rename('stranger/sold');
  await repo.openPull({ body: 'Fixes acme/sold#1' }).comment('the-loop start');
  await settle();
  expect(await record(issue, sold)).toBeUndefined();
});

test.each([
  ['a sign-in page', { status: 200, body: PAGE }],
  ["a proxy's refusal", { status: 403, body: PAGE }],
  ['a redirect to a sign-in page', { status: 302, headers: { location: '/user' } }],
  ['JSON that is no comment', { status: 200, body: { login: 'required' } }],
  ['half of a reply', { status: 201, isCutShort: true }],
  ['"submitted too quickly"', { status: 422, message: 'Validation Failed: was submitted too quickly' }],
])('a post that gets %s is tried again, and the log has a sentence', async (_name, fault) => {
  const { github, context, append, place, issue, events } = await newDesk({ routing: { retryDelaySeconds: 0 } });
  github.fail({ method: 'POST', path: /comments$/, ...fault });
  const content = { kind: 'question', body: 'Which currency?' };
  await append('notices', 'item', { ref: issue.ref, place: { ...place, repo: 'site' }, content });
  await until('the post', async () => (await consumeOnce(context, noticesConsumer(context), 'item')) === 'done');
  expect(issue.posted()).toHaveLength(1);
  expect(await events('notice.failed')).toMatchObject([
    { will_retry: true, error: expect.stringMatching(/^GitHub[^<{\n]+$/) },
  ]);
});

test('a chat notification that gets a sign-in page is tried again', async () => {
  const replies = [PAGE, 'ok'];
  const { context, append, issue } = await newDesk({ routing: { retryDelaySeconds: 0 } });
  const url = await serve(() => [200, Buffer.from(replies.shift()), { 'content-type': 'text/html' }]);
  context.config().notifications.webhook.url = url;
  await append('alerts', SHARED_KEY, { event: 'session-died', ref: issue.ref, url: issue.url });
  await until('the post', async () => (await consumeOnce(context, alertsConsumer(context), SHARED_KEY)) === 'done');
  expect(replies).toEqual([]);
});

test('no reading takes a page or half of a reply for an answer', async () => {
  const { github, repo, context, place: template } = await newDesk();
  const place = { ...template, repo: 'site', number: repo.openPull().number };
  const [tracker, host] = [context.platforms.tracker(place), context.platforms.codeHost(place)];
  const pull = await host.pulls.read(place);
  const readings = [
    ...['findTicket', 'readComments', 'readChanges', 'readDescription', 'poll'].map(
      (name) => () => tracker[name](place),
    ),
    ...['read', 'listOpen', 'listReviews', 'listInlineComments', 'readClosingIssues'].map(
      (name) => () => host.pulls[name](place),
    ),
    () => host.pulls.readChecks(pull),
    () => host.pulls.readReview(place, '1', false),
    () => host.readFile(place, 'README.md'),
    () => tracker.react(place, undefined, 'eyes'),
    () => tracker.changeLabels({ place, add: 'new', remove: [] }),
  ];
  for (const fault of [
    { status: 200, body: PAGE },
    { status: 404, body: PAGE },
    { status: 200, isCutShort: true },
  ]) {
    const mend = github.fail({ path: /./, ...fault, ...ALWAYS });
    for (const read of readings)
      expect(await outcomeOf(read()), String(read)).toEqual({
        kind: 'transient',
        error: expect.stringContaining('any proxy'),
      });
    mend();
  }
});
