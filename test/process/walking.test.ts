import { expect, test } from 'vitest';
import { BOT, comment, label, scene, started } from '../dispatcher/scene.ts';

const news = (fields) => ({ type: 'process', news: fields });
const config = (text = '') => news({ kind: 'harness-config', generation: 1, text });
const request = (fields) => news({ kind: 'request', requestId: 'r', request: fields });
const force = (to) => request({ verb: 'force', by: 'operator', to, reason: 'to get there' });
const questions = (item) => item.all('lookup').flatMap(({ question }) => question ?? []);
const lastNotice = (item) => item.all('notice').at(-1).content.body;

test('with the graph off, no config is asked for or used', () => {
  const item = started({ graph: { enabled: false } }).play(config());
  expect(item.all('lookup').map(({ configFrom }) => configFrom)).toEqual([undefined]);
  expect(started().all('lookup')).toMatchObject([{ configFrom: { repo: 'shop' } }]);
  expect(item.record.process).toBeUndefined();
});

test("the operator's spec folder replaces the repository's", () => {
  const item = started({ graph: { specDir: 'plans' } }).play(config('workflow: {specDir: specs}'));
  expect(item.record.process.policy.specDir).toBe('plans');
});

test('a comment is delivered although the process fails on it', () => {
  const item = started().play(config(), force('design-approval'));
  item.record.process.state.node = 'unknown-to-this-version';
  item.play(comment(2000, 'approved'));
  expect(item.texts()).toEqual(['approved']);
  expect(item.all('audit', 'event').at(-1).event).toBe('graph.link_failed');
});

test('neither an authorized bot nor a remark on one line answers a gate', () => {
  const item = started({ authorizedUsers: ['maintainer', BOT.login] }).play(config(), force('design-approval'));
  const inline = comment(2001, 'looks good');
  item.play(comment(2000, 'approved', { by: BOT }), {
    ...inline,
    comment: { ...inline.comment, kind: 'review-comment' },
  });
  expect(item.texts()).toEqual(['approved', 'looks good']);
  expect(item.record.process.state.node).toBe('design-approval');
  expect(item.play(comment(2002, 'approved')).record.process.state.node).toBe('tasks-breakdown');
});

test('a checklist that was edited after the execute, or cannot be read, freezes nothing', () => {
  const item = started().play(config(), comment(2000, 'the-loop execute'));
  const [{ execute }] = questions(item);
  item.play(news({ kind: 'checklist', execute, checklist: { body: '- [ ] design', editedAt: 2_005_000 } }));
  expect(lastNotice(item)).toContain('was edited after');
  item.play(news({ kind: 'checklist', execute, error: 'GitHub answered 403' }));
  expect(lastNotice(item)).toContain('GitHub answered 403');
  expect(item.record.process.state.parked.reason).toBe('selection');
});

test('the phases can be chosen while command keywords are off', () => {
  const item = scene({ control: { enabled: false } }).play(label(10, true), config());
  expect(questions(item.play(comment(2000, 'the-loop execute')))).toMatchObject([{ kind: 'checklist' }]);
});

test.each([
  [['auth/a.ts', 'cart.ts'], 'complete'],
  [['auth/a.ts', 'auth/b.ts'], 'human-approval'],
  [undefined, 'human-approval'],
])('after a sign-off on auth/a.ts, an approval of %j leads to %s', (paths, node) => {
  const item = started().play(config('autonomy: {sensitivePaths: [auth]}'), force('human-approval'));
  Object.assign(item.record.process.state, { signOff: { by: 'maintainer', at: 1 }, risk: { paths: ['auth/a.ts'] } });
  const [{ approval }] = questions(item.play(comment(2000, 'approved')));
  expect(item.play(news({ kind: 'changed-files', approval, paths })).record.process.state.node).toBe(node);
});
