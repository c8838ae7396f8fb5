import { expect, test } from 'vitest';
import { traceOf } from '../../libs/domain/message.ts';
import { comment, operator, outcome, started, state } from './scene.ts';

const RESET = operator(20, { verb: 'reset' });
const kinds = (item) => item.all('notice').map(({ content }) => content.kind);
const dropped = (item, generation) =>
  outcome(generation, { kind: 'dropped', messages: item.all('message').map(traceOf) });

test('a reset keeps nothing, and posts only what it left unread, even when a new start is quicker than the runner', () => {
  const item = started().play(comment(11, 'Unread'));
  const giveUp = { message: item.all('message')[1], attempts: 3, cause: 'delivery', error: '', version: '1', at: 0 };
  // A runner that never saw the first session reports its messages under the second.
  const late = [outcome(1, { kind: 'gave-up', giveUps: [giveUp] }), dropped(item, 2)];
  item.play(RESET, comment(21, 'the-loop start'), ...late).brief([]);
  expect([kinds(item), item.record.givenUp]).toEqual([['undelivered'], []]);
});

test('a session that starts by itself after a reset is no tombstone, and its losses are told', () => {
  const item = started({ control: { requireStartCommand: false } });
  item.play(RESET, comment(21, 'Begin again'), comment(22, 'Unread'), state(23, 'closed'));
  item.play(dropped(item, 2), outcome(2, { kind: 'checkout-kept' }));
  expect([kinds(item), item.record.control]).toEqual([['undelivered', 'checkout-kept'], undefined]);
});

test('comments that a close left unread are named where each was written', () => {
  const onPull = comment(12, 'On the pull request');
  const item = started().play(
    comment(11, 'On the issue'),
    { ...onPull, item: { ...onPull.item, kind: 'pull', number: 16 }, delivers: onPull.item },
    comment(13, 'the-loop stop'),
  );
  expect(item.play(dropped(item, 1)).all('notice')).toMatchObject([
    { place: { number: 15 }, content: { comments: [{ id: '11' }] } },
    { place: { number: 16 }, content: { comments: [{ id: '12' }] } },
  ]);
});

test('dropping a full backlog marks every message in it', () => {
  const item = started();
  const messageIds = Array.from({ length: 5000 }, (_, index) => `m${index}`);
  item.given.backlog = messageIds.length;
  expect(item.play(operator(11, { verb: 'drop', messageIds })).record.session.dropped).toHaveLength(5000);
});
