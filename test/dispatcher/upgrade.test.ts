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
