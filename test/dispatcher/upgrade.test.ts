import { expect, test } from 'vitest';
import { comment, started, state } from './scene.ts';

function givenUp() {
  const item = started().play(comment(20, 'lost'));
  const giveUp = {
    message: item.all('message').at(-1),
    attempts: 3,
    cause: 'delivery',
    error: '',
    version: '1',
    at: 0,
  };
  return item.play({ type: 'outcome', generation: 1, outcome: { kind: 'gave-up', giveUps: [giveUp] } });
}
const upgrade = (version) => ({ type: 'upgrade', version });

test('only another version sends a given-up comment again, once, as late', () => {
  const item = givenUp();
  expect(item.play(upgrade('1')).texts()).toEqual(['lost']);
  expect(item.play(upgrade('2'), upgrade('2')).texts()).toEqual(['lost', 'lost']);
  expect(item.all('message').at(-1)).toMatchObject({ late: true, writtenAt: 20_000 });
});

test('an item closed since stays quiet', () => {
  expect(givenUp().play(state(30, 'closed'), upgrade('2')).texts()).toEqual(['lost']);
});

const delivered = (second, text, login = 'maintainer') => ({
  heading: `Comment by ${login}`,
  text,
  writtenAt: second * 1000,
});

test.each([
  ['in the same words', [delivered(30, 'Lost ')], 1],
  ['perhaps in other words', [delivered(30, 'as I said')], 1],
  ['not at all', [delivered(15, 'earlier'), delivered(30, 'lost', 'colleague')], 2],
])('a comment that was reposted %s under the last release', (_, history, times) => {
  const item = givenUp();
  item.given.told = { history, waiting: [], sent: 0 };
  expect(item.play(upgrade('2')).texts()).toHaveLength(times);
});

test('a repost takes its comment out of the ledger, and one that the upgrade overtook is not doubled', () => {
  const reposted = givenUp().play(comment(30, 'lost'), upgrade('2'));
  expect([reposted.texts(), reposted.record.givenUp]).toEqual([['lost', 'lost'], []]);
  const overtaken = givenUp().play(upgrade('2'), comment(30, 'lost'));
  expect([overtaken.texts(), overtaken.all('notice').at(-1).content.topic]).toEqual([['lost', 'lost'], 'resent']);
});

test('a ledger that is full says so once, and logs each entry that it forgets', () => {
  const item = givenUp();
  const giveUps = Array(102).fill(item.record.givenUp[0]);
  item.play({ type: 'outcome', generation: 1, outcome: { kind: 'gave-up', giveUps } });
  expect(item.all('notice').filter(({ content }) => content.topic === 'ledger')).toHaveLength(1);
  expect(item.all('audit', 'event').filter(({ fields }) => fields.reason === 'ledger-full')).toHaveLength(3);
});

test('the same words long after an upgrade are a new message', () => {
  expect(givenUp().play(upgrade('2'), comment(5000, 'lost')).texts()).toHaveLength(3);
});
