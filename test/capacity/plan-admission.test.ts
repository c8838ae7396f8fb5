import fc from 'fast-check';
import { expect, test } from 'vitest';
import { planAdmission } from '../../services/tmux-runner/capacity/plan-admission.ts';

/** `a1` is an item of repository `a` that has waited since time 1. */
const slot = (id: string, status = 'wanted', more = {}) =>
  [
    id,
    {
      v: 1,
      status,
      runner: 'here',
      repository: id[0],
      harness: 'claude',
      forPerson: true,
      since: Number(id.slice(1)),
      ...more,
    },
  ] as const;
const plan = (slots, more = {}) =>
  planAdmission({
    runner: 'here',
    slots: new Map(slots),
    cap: 3,
    repositoryCaps: new Map(),
    idle: [],
    idleElsewhere: [],
    limitedHarnesses: new Set(),
    served: [],
    ...more,
  });

const eachAt = (cap) => new Map([...'abcdefgh'].map((repository) => [repository, cap]));

test('repositories take turns, however many items one of them has queued', () => {
  const { grant, block } = plan(['a1', 'a2', 'a3', 'b4', 'c5'].map((id) => slot(id)));
  expect([grant, [...block.keys()]]).toEqual([
    ['a1', 'b4', 'c5'],
    ['a2', 'a3'],
  ]);
  expect(plan([slot('a1'), slot('b2')], { cap: 1, served: ['b', 'a'] }).grant).toEqual(['b2']);
});

test("people's comments go ahead of CI events", () => {
  expect(plan([slot('a1', 'wanted', { forPerson: false }), slot('a2')], { cap: 1 }).grant).toEqual(['a2']);
});

test('the longest idle agent makes room, and only as many as are needed', () => {
  const holders = ['a1', 'a2', 'a3'].map((id) => slot(id, 'granted'));
  expect(plan([...holders, slot('b4')], { idle: ['a2', 'a1'] })).toEqual({
    grant: [],
    recall: ['a2'],
    block: new Map(),
  });
  expect(plan([slot('a2', 'recalled'), holders[0], holders[2], slot('b4')], { idle: ['a1'] }).recall).toEqual([]);
});

test("a full repository waits for one of its own, also another runner's, and holds up no other", () => {
  const slots = [slot('a1', 'granted', { runner: 'there' }), slot('b2', 'granted'), slot('a3'), slot('c4')];
  expect(plan(slots, { repositoryCaps: eachAt(1), idle: ['b2'] })).toEqual({
    grant: ['c4'],
    recall: [],
    block: new Map([['a3', 'capacity']]),
  });
});

test("another runner's idle agent makes room in its repository, but not on this runner", () => {
  const there = slot('a1', 'granted', { runner: 'there' });
  const idleElsewhere = ['a1'];
  expect(plan([there, slot('a2')], { repositoryCaps: eachAt(1), idleElsewhere }).recall).toEqual(['a1']);
  expect(
    plan([there, slot('b2', 'granted'), slot('a3')], { cap: 1, repositoryCaps: eachAt(2), idleElsewhere }),
  ).toEqual({
    grant: [],
    recall: [],
    block: new Map([['a3', 'capacity']]),
  });
});

test('at a usage limit, spawns of that harness wait and others go on', () => {
  const { grant, block } = plan([slot('a1'), slot('a2', 'wanted', { harness: 'codex' })], {
    limitedHarnesses: new Set(['claude']),
  });
  expect([grant, block]).toEqual([['a2'], new Map([['a1', 'usage-limit']])]);
});

test('no plan passes a cap, or leaves room unused while someone could have it', () => {
  const item = fc.tuple(
    fc.constantFrom('a', 'b', 'c'),
    fc.constantFrom('wanted', 'wanted', 'granted', 'recalled'),
    fc.boolean(),
  );
  fc.assert(
    fc.property(
      fc.array(item, { maxLength: 12 }),
      fc.integer({ min: 1, max: 8 }),
      fc.integer({ min: 1, max: 4 }),
      (items, cap, repositoryCap) => {
        const slots = items.map(([repository, status], index) => slot(`${repository}${index}`, status));
        const idle = slots.filter(([, { status }], index) => status === 'granted' && items[index][2]).map(([id]) => id);
        const { grant, recall, block } = plan(slots, { cap, repositoryCaps: eachAt(repositoryCap), idle });
        const live = slots.filter(([id, { status }]) => status !== 'wanted' || grant.includes(id)).map(([id]) => id);
        const inRepository = (id) => live.filter((other) => other[0] === id[0]).length;
        for (const id of grant) expect(live.length <= cap && inRepository(id) <= repositoryCap).toBe(true);
        for (const id of block.keys()) expect(live.length >= cap || inRepository(id) >= repositoryCap).toBe(true);
        expect(idle).toEqual(expect.arrayContaining(recall));
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});
