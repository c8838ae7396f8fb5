import { describe, expect, test } from 'vitest';
import { comment, LABEL, label, OUTSIDER, scene, started, state } from './scene.ts';

test.each([
  [undefined, [LABEL], 'active', []],
  [undefined, [], 'none', ['label-missing']],
  ['labeled', [LABEL.toUpperCase()], 'active', []],
  ['labeled', ['bug'], 'none', ['label-missing']],
  ['always', [], 'active', []],
  ['never', [LABEL], 'none', ['spawn-policy']],
])('a start under policy %s with labels %j', (spawnOnUnmatched, labels, status, refusals) => {
  const item = scene({ spawnOnUnmatched }).play(comment(1, 'the-loop start', { labels }));
  expect([item.status(), item.refusals()]).toEqual([status, refusals]);
});

test.each(['THE-LOOP Start', 'the-loop\u00a0start', 'the-loop \t start', 'Looks right.\r\n\r\nthe-loop start'])(
  '%j starts',
  (body) => expect(scene().play(comment(1, body)).status()).toBe('active'),
);

test.each([
  ['label-missing', comment(1, 'the-loop start', { labels: [] })],
  ['item-closed', comment(1, 'the-loop start', { open: false })],
  ['mid-sentence', comment(1, 'Could you the-loop start please')],
  ['ambiguous', comment(1, 'the-loop start\nthe-loop stop')],
])('a start that does nothing is explained once: %s', (reason, event) => {
  const item = scene().play(event, comment(2, 'Anyone there?'), label(3, true));
  expect(item.status()).toBe('none');
  expect(item.all('notice')).toMatchObject([{ content: { reason, comment: event.comment } }]);
});

test('the label alone starts nothing, and taking it off stops nothing', () => {
  const item = scene().play(state(1, 'opened'), label(1, true), comment(2, 'Hello'));
  expect([item.status(), item.lastReason()]).toEqual(['none', 'awaiting-start']);
  item.play(comment(3, 'the-loop start'), label(4, false), comment(5, 'Go on', { labels: [] }));
  expect([item.status(), item.texts()]).toEqual(['active', ['Go on']]);
});

test('a second start keeps the session', () => {
  const item = started().play(comment(11, 'the-loop start'));
  expect([item.record.generation, item.all('lookup').length, item.refusals()]).toEqual([1, 1, []]);
});

describe('without requireStartCommand', () => {
  const routing = { control: { requireStartCommand: false } };

  test.each([
    ['the label', label(1, true), 'active'],
    ['a comment on a labelled issue', comment(1, 'Hello'), 'active'],
    ['opening a labelled issue', state(1, 'opened'), 'active'],
    ["an outsider's label", label(1, true, { by: OUTSIDER }), 'none'],
    ["an outsider's labelled issue", state(1, 'opened', { by: OUTSIDER }), 'none'],
    ['another label', label(1, true, { name: 'bug' }), 'none'],
    ['a comment on an unlabelled issue', comment(1, 'Hello', { labels: [] }), 'none'],
  ])('%s', (_, event, status) => expect(scene(routing).play(event).status()).toBe(status));

  test('a stop holds against comments and a resume, and yields to a new label', () => {
    const item = scene(routing).play(label(1, true), comment(2, 'the-loop stop'), label(1, true));
    expect(item.play(comment(3, 'the-loop resume'), comment(4, 'Thanks')).status()).toBe('closed');
    expect(item.play(label(5, false), label(6, true)).status()).toBe('active');
  });
});

test.each([
  ['a pause', [comment(5, 'the-loop pause')], ['no-session', 'stale']],
  ['a close and a reopen', [state(5, 'closed'), state(6, 'reopened')], ['stale']],
  ['another start', [comment(5, 'the-loop start')], ['overtaken']],
])('a start that %s overtook is explained', (_, newer, refusals) => {
  expect(
    scene()
      .play(...newer, comment(4, 'the-loop start'))
      .refusals(),
  ).toEqual(refusals);
});
