import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decide } from '../../services/dispatcher/decide/decide.ts';
import { circumstances, comment, label, OUTSIDER, scene, started, state } from './scene.ts';

test('a pause holds what follows it, and a resume wakes the runner', () => {
  const item = started().play(comment(11, 'Before'), comment(12, 'the-loop pause'), comment(13, 'During'));
  const held = item.all('message').filter(({ ordinal }) => ordinal > item.record.session.heldAfter);
  expect([item.status(), held.map(({ text }) => text)]).toEqual(['paused', ['During']]);
  item.play(comment(14, 'the-loop resume'));
  expect([item.status(), item.record.session.heldAfter]).toEqual(['active', undefined]);
  expect(item.all('reconcile', 'runner')).toEqual(['local']);
});

test('a stop closes, a cleanup removes what it kept, and a start begins anew', () => {
  const item = started().play(comment(11, 'the-loop stop'), comment(12, 'Unheard'));
  expect([item.status(), item.record.session.closing.reason, item.texts()]).toEqual(['closed', 'stop', []]);
  item.play(comment(13, 'the-loop cleanup'));
  expect(item.record.session.closing).toMatchObject({ reason: 'cleanup', tmux: 'kill', checkout: 'remove' });
  item.play(comment(14, 'the-loop start'));
  expect([item.status(), item.record.generation]).toEqual(['active', 2]);
});

test('a resume with no session is explained', () => {
  const item = scene().play(comment(1, 'the-loop resume'));
  expect([item.status(), item.refusals()]).toEqual(['none', ['nothing-to-resume']]);
});

test('words around a command reach the agent, and a bare command does not', () => {
  const item = started().play(comment(11, 'the-loop pause'), comment(12, 'the-loop resume\nUse cents.'));
  expect(item.texts()).toEqual(['the-loop resume\nUse cents.']);
});

test('a close counts whoever made it, and a reopen starts nothing', () => {
  const item = started().play(state(11, 'closed', { by: OUTSIDER }), state(12, 'reopened'));
  expect([item.status(), item.record.session.closing.reason]).toEqual(['closed', 'issue-closed']);
});

test.each([
  ['a stop older than the start', [comment(5, 'the-loop start'), comment(4, 'the-loop stop')], 'active'],
  ['a start older than the stop', [comment(5, 'the-loop stop'), comment(4, 'the-loop start')], 'none'],
  ['a lower id in one second', [comment(5, 'the-loop start', { id: 10 }), comment(5, 'the-loop stop')], 'active'],
  ['a start older than the close', [state(5, 'closed'), comment(4, 'the-loop start')], 'none'],
  ['a close older than the start', [comment(5, 'the-loop start'), state(4, 'closed')], 'active'],
  ['a reopen older than the close', [state(5, 'closed'), state(4, 'reopened')], 'none'],
  ['a label older than its removal', [label(5, false), label(4, true)], 'none'],
])('%s is refused and logged', (_, events, status) => {
  const item = scene().play(...events);
  expect([item.status(), item.lastReason()]).toEqual([status, 'stale']);
});

test('a late start does not count a label that has since been removed', () => {
  expect(scene().play(label(5, false), comment(4, 'the-loop start')).refusals()).toEqual(['label-missing']);
});

const ALLOWED = {
  start: ['active'],
  stop: ['none', 'closed'],
  cleanup: ['none', 'closed'],
  pause: ['none', 'closed', 'paused'],
  resume: ['none', 'closed', 'active'],
};

// Two commands share each second, so that ids decide too.
const arrivals = fc.array(fc.constantFrom(...Object.keys(ALLOWED)), { minLength: 1, maxLength: 6 }).chain((names) => {
  const events = names.map((name, index) => comment(1 + (index >> 1), `the-loop ${name}`, { id: 8 + index }));
  return fc.tuple(fc.constant(names.at(-1)), fc.shuffledSubarray(events, { minLength: events.length }));
});

test('commands in any order of arrival end in a state that the newest allows', () => {
  const property = fc.property(arrivals, ([newest, events]) => {
    expect(ALLOWED[newest]).toContain(
      scene()
        .play(...events)
        .status(),
    );
  });
  const overtakingResume = [comment(3, 'the-loop resume'), comment(1, 'the-loop start'), comment(2, 'the-loop pause')];
  fc.assert(property, { seed: 1, numRuns: 300, examples: [[['resume', overtakingResume]]] });
});

test('deciding changes none of its arguments, and gives the same answer twice', () => {
  const given = circumstances();
  const property = fc.property(arrivals, ([, events]) => {
    let record = started().record;
    for (const event of [...events, comment(11, 'the-loop pause\nWait'), label(12, false), state(13, 'closed')]) {
      const before = structuredClone([record, event, given]);
      const decided = decide(record, event, given);
      expect([record, event, given]).toEqual(before);
      expect(decide(...before)).toEqual(decided);
      record = decided.record;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 15 });
});

test("a review's verdict reaches the agent even if its text is only a command", () => {
  const review = comment(11, 'the-loop resume');
  const item = started().play({ ...review, comment: { ...review.comment, kind: 'review' }, reviewState: 'approved' });
  expect(item.all('message').at(-1).heading).toBe('Review by maintainer (approved)');
});
