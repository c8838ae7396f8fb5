import { expect, test } from 'vitest';
import { configSchema } from '../../libs/config/schema.ts';
import { NO_USAGE } from '../../libs/domain/usage.ts';
import { chooseRunner } from '../../services/dispatcher/situation.ts';
import { comment, OUTSIDER, started } from './scene.ts';

const DAY_MS = 86_400_000;
const used = (usage) => ({ type: 'outcome', generation: 1, outcome: { kind: 'used', usage } });
const turn = { type: 'outcome', generation: 1, outcome: { kind: 'delivered', messages: [], isTurn: true } };
const notices = (item) => item.all('notice').filter(({ content }) => content.topic === 'budget');

function under(budgets) {
  const item = started();
  item.given.config.budgets = configSchema.parse({ budgets }).budgets;
  return item;
}

test.each([
  [{ costUsd: 1 }, used({ costUsd: 0.6 })],
  [{ tokens: 100 }, used({ inputTokens: 30, cacheReadTokens: 20, outputTokens: 10 })],
  [{ turns: 2 }, turn],
])('the limit %j pauses with one notice, and only an authorized resume grants the same again', (perItem, spending) => {
  const item = under({ perItem });
  expect(item.play(spending).status()).toBe('active');
  item.play(spending, spending, comment(11, 'more'), comment(12, 'the-loop resume', { by: OUTSIDER }));
  expect([item.record.session, notices(item).length]).toMatchObject([{ status: 'paused', heldAfter: 0 }, 1]);
  expect(item.play(comment(13, 'the-loop resume'), spending).status()).toBe('active');
  expect([item.play(spending).status(), notices(item).length]).toEqual(['paused', 2]);
});

test('a stop and a new start do not refill the allowance', () => {
  const item = under({ perItem: { turns: 1 } });
  expect(item.play(turn, comment(11, 'the-loop stop'), comment(12, 'the-loop start')).status()).toBe('paused');
});

test('a daily limit starts again each day', () => {
  const item = under({ perItemPerDay: { turns: 2 } }).play(turn);
  item.given.now += DAY_MS;
  expect([item.play(turn).status(), item.play(turn).status()]).toEqual(['active', 'paused']);
});

test("the shared daily limit holds an item's next message, and a resume frees that item", () => {
  const item = under({ perDay: { tokens: 100 } });
  item.given.usedToday = { ...NO_USAGE, outputTokens: 150 };
  expect(item.play(comment(11, 'unheard', { by: OUTSIDER })).status()).toBe('active');
  expect(item.play(comment(12, 'go on')).status()).toBe('paused');
  expect(item.play(comment(13, 'the-loop resume'), comment(14, 'and on')).status()).toBe('active');
});

test('no cost is made up for a harness that reports none', () => {
  const item = under({ perItem: { costUsd: 0.01 } }).play(used({ inputTokens: 9_000_000 }));
  expect([item.status(), item.record.spending.total.costUsd]).toEqual(['active', undefined]);
});

test('a new session goes to the least loaded runner that is fit, or back to the one with its checkout', () => {
  const runner = (name, load, more = {}) => ({ name, load, isPresent: true, isDraining: false, ...more });
  const runners = [
    runner('a', 5),
    runner('b', 2),
    runner('c', 0, { isDraining: true }),
    runner('d', 0, { isPresent: false }),
  ];
  expect([undefined, 'a', 'c', 'd'].map((previous) => chooseRunner(runners, previous, 'default'))).toEqual([
    'b',
    'a',
    'b',
    'b',
  ]);
  expect(chooseRunner([], undefined, 'default')).toBe('default');
});
