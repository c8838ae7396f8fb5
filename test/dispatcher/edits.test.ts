import { expect, test } from 'vitest';
import { BOT, comment, listed, MAINTAINER, OUTSIDER, started } from './scene.ts';

const edit = (original, second, body, actor = original.actor) => ({
  ...{ ...original, type: 'comment-edit', author: original.actor },
  ...{ actor, body, at: second * 1000 },
});

function describedAs(second, body, by) {
  const { comment: _, ...event } = comment(second, '', { by });
  return { ...event, type: 'ticket-edit', parts: ['description'], ticket: { ...event.ticket, body } };
}

function briefed() {
  const item = started({ authorizedUsers: ['maintainer', BOT.login] });
  item.brief([]);
  return item;
}

test("a tick does not pass an outsider's rewrite on, and a real edit says whose ticket it is", () => {
  const item = briefed().play(describedAs(11, '- [ ] Planted', OUTSIDER), describedAs(12, '- [x] Planted', MAINTAINER));
  expect(item.texts()).toEqual([]);
  item.play(describedAs(13, '- [x] Mended', MAINTAINER));
  expect(item.all('message').at(-1)).toMatchObject({
    text: '- [x] Mended',
    heading: expect.stringContaining('not an authorized'),
  });
});

test('a comment that its own edit has overtaken arrives once', () => {
  const [byPerson, byBot, touched] = [comment(11, 'old'), comment(12, 'summary', { by: BOT }), comment(13, 'mine')];
  const item = briefed().play(edit(byPerson, 20, 'new'), edit(byBot, 21, 'later'), edit(touched, 22, 'x', OUTSIDER));
  expect(item.play(byPerson, byBot, touched).texts()).toEqual(['new', 'summary', 'mine']);
});

test('also when the briefing is made between the two', () => {
  const original = comment(11, 'old');
  const item = started().play(edit(original, 12, 'new'));
  item.brief([listed({ ...original, body: 'new' }, 12)]);
  expect(item.play(original).texts()).toEqual(['new']);
});

test.each([
  ['a poll', (item, latest) => item.play({ ...latest, isEdited: true }, edit(latest, 13, latest.body)), ['third']],
  ['the briefing', (item, latest) => item.brief([listed(latest, 13)]), []],
])('a late edit does not undo the newer words that %s has found', (_, find, texts) => {
  const latest = comment(9, 'third');
  const item = started();
  find(item, latest);
  expect(item.play(edit(latest, 12, 'second')).texts()).toEqual(texts);
});
