import { expect, test } from 'vitest';
import { stamp } from '../../libs/text/marker.ts';
import { BOT, comment, MAINTAINER, OUTSIDER, scene, started } from './scene.ts';

test.each([
  ['a login in another case', ['MainTainer'], { ...MAINTAINER, login: 'MAINTAINER' }, 'active'],
  ['a renamed account listed by id', ['id:1'], { ...MAINTAINER, login: 'renamed' }, 'active'],
  ['whoever took over that login', ['id:1'], { ...OUTSIDER, login: 'maintainer' }, 'none'],
  ['an outsider', ['maintainer'], OUTSIDER, 'none'],
  ['anyone, with an empty list', [], MAINTAINER, 'none'],
  ['a deleted account', ['ghost'], { ...OUTSIDER, login: 'ghost' }, 'none'],
  ['no author', ['maintainer'], null, 'none'],
])('a start by %s', (_, authorizedUsers, by, status) => {
  const item = scene({ authorizedUsers }).play(comment(1, 'the-loop start', { by }));
  expect(item.status()).toBe(status);
  expect(item.refusals()).toEqual([]);
});

test('an outsider leaves a log line and nothing else', () => {
  const item = scene().play(comment(1, 'the-loop start', { by: OUTSIDER, labels: [] }));
  expect([item.record, item.all('notice'), item.all('reaction')]).toEqual([undefined, [], []]);
  expect(item.lastReason()).toBe('unauthorized-actor');
});

test.each([
  ['an outsider', comment(11, 'the-loop stop\nand more', { by: OUTSIDER }), 'unauthorized-actor'],
  ['an unlisted bot', comment(11, 'the-loop stop\nand more', { by: BOT }), 'unauthorized-actor'],
  ['our own comment', comment(11, stamp('the-loop stop')), 'self-authored'],
])('%s neither commands nor reaches the agent', (_, event, reason) => {
  const item = started().play(event);
  expect([item.status(), item.texts(), item.lastReason()]).toEqual(['active', [], reason]);
});

test('a listed bot is heard, but gives no commands and starts nothing', () => {
  const routing = { authorizedUsers: ['maintainer', BOT.login], control: { requireStartCommand: false } };
  const item = started(routing).play(comment(11, 'the-loop stop', { by: BOT }));
  expect([item.status(), item.texts()]).toEqual(['active', ['the-loop stop']]);
  const idle = scene(routing).play(comment(1, 'the-loop start', { by: BOT }));
  expect(idle.status()).toBe('none');
});
