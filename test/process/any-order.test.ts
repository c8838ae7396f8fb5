import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAINTAINER } from '../dispatcher/scene.ts';
import { SPEC } from './spec.ts';
import { SECOND, world } from './world.ts';

/** Few versions, so that earlier content often comes back. */
const EDITS = {
  requirements: (version) => ({ spec: { 'requirements.md': `${SPEC['requirements.md']}${version}` } }),
  design: (version) => ({ spec: { 'design.md': `${SPEC['design.md']}${version}` } }),
  sensitive: (version) => ({ code: { 'auth/login.ts': version } }),
  code: (version) => ({ code: { 'cart.ts': version } }),
  bookkeeping: (version) => ({ spec: { 'graph-state.json': version } }),
};
/** What each gate is about, told apart from the product's digests. */
const CONTENT = {
  'requirements-approval': ({ spec }) => spec['requirements.md'],
  'design-approval': ({ spec }) => spec['design.md'],
  'sign-off': ({ code }) => code['auth/login.ts'],
  'human-approval': ({ spec, code }) =>
    JSON.stringify([spec['requirements.md'], spec['design.md'], code['auth/login.ts'], code['cart.ts']]),
};

const by = fc.constantFrom(MAINTAINER, SECOND);
const act = fc.record({
  act: fc.oneof(
    {
      weight: 3,
      arbitrary: fc.record({
        push: fc.constantFrom(...Object.keys(EDITS)),
        version: fc.constantFrom('a', 'b'),
        isTold: fc.boolean(),
      }),
    },
    { weight: 8, arbitrary: fc.record({ approve: by, back: fc.constantFrom(undefined, undefined, 0, 0, 1, 2) }) },
    { weight: 1, arbitrary: fc.record({ object: by }) },
    { weight: 2, arbitrary: fc.record({ withdraw: fc.nat(3), how: fc.constantFrom('remove', 'edit') }) },
    { weight: 1, arbitrary: fc.record({ fails: fc.boolean() }) },
    { weight: 2, arbitrary: fc.constant({ claim: true }) },
  ),
  // Either everything is dealt with before the next act, or only this much.
  turns: fc.option(fc.array(fc.constantFrom('inbox', 'ingest', 'runner'), { maxLength: 4 }), { freq: 2 }),
});

test('in any order of pushes, edits, reviews and dismissals, only what somebody approved is complete', () => {
  let [completions, reopenings] = [0, 0];
  const property = fc.property(
    fc.boolean(),
    fc.array(act, { minLength: 10, maxLength: 30 }),
    (beginsComplete, acts) => {
      const w = world('autonomy: {sensitivePaths: [auth]}')
        .push(EDITS.sensitive('a'))
        .choose('brainstorming', 'self-review');
      const [approvals, objections] = [[], []];
      const isLive = ({ nodeId }) => ![undefined, 'Never mind'].includes(w.remarks.get(nodeId)?.body);

      /** A comment is about the last request that its author could read. A review is about its commit. */
      function approve(person, back?: number) {
        const request = w.posted().findLast((body) => /^\*\*(Waiting at|This needs a security)/.test(body)) ?? '';
        const gate = /Waiting at `(.*?)`/.exec(request)?.[1] ?? 'sign-off';
        const commit =
          back === undefined ? /\/commit\/(\d+)/.exec(request)?.[1] : String(Math.max(w.commits.length - 1 - back, 0));
        const how = back === undefined ? {} : { reviewState: gate === 'sign-off' ? 'commented' : 'approved', commit };
        const { comment } = w.say(gate === 'sign-off' ? 'security sign-off' : 'approved', { by: person, ...how });
        if (commit) approvals.push({ nodeId: comment.nodeId, person, gate, commit, isReview: back !== undefined });
        for (const objection of objections) objection.isAnswered ||= objection.person === person;
      }
      const covers = (gate, commit) => (approval) =>
        (approval.gate === gate || (approval.isReview && approval.gate !== 'sign-off' && gate !== 'sign-off')) &&
        CONTENT[gate](w.commits[approval.commit]) === CONTENT[gate](w.commits[commit]);
      function finish() {
        w.failed = [];
        for (let round = 0; round < 20 && w.announce().work() !== 'complete'; round++) {
          approve(round % 2 ? SECOND : MAINTAINER);
        }
        expect(w.where()).toBe('complete');
      }
      function checkSettled() {
        if (w.announce().settle() !== 'complete') return expect(w.statuses().at(-1).status.state).not.toBe('success');
        completions++;
        const head = String(w.commits.length - 1);
        for (const gate of Object.keys(CONTENT))
          expect(approvals.filter(isLive).some(covers(gate, head)), gate).toBe(true);
        expect(w.failed).toEqual([]);
        expect(
          objections.filter(
            (each) => isLive(each) && !each.isAnswered && each.pushes === w.commits.length && each.isFinal,
          ),
        ).toEqual([]);
        expect(w.statuses().at(-1)).toMatchObject({ heads: [{ commit: head }], status: { state: 'success' } });
      }

      if (beginsComplete) finish();
      for (const { act, turns } of acts) {
        const before = w.where();
        if (act.push) w.push(EDITS[act.push](act.version));
        if (act.approve) approve(act.approve, act.back);
        if (act.object) {
          const { comment } = w.say('', { by: act.object, reviewState: 'changes_requested' });
          objections.push({
            nodeId: comment.nodeId,
            person: act.object,
            pushes: w.commits.length,
            isFinal: before === 'complete',
          });
        }
        const taken = act.how && [...w.remarks.keys()].at(-1 - act.withdraw);
        if (taken && act.how === 'remove') w.remarks.delete(taken);
        else if (taken && !w.remarks.get(taken).reviewState) w.remarks.set(taken, { body: 'Never mind' });
        if (act.fails !== undefined) w.failed = act.fails ? ['tests'] : [];
        if (act.claim) w.claim();
        if (act.isTold) w.announce();
        for (const name of turns ?? []) w.turn(name);
        if (turns) continue;
        checkSettled();
        reopenings += Number(before === 'complete' && w.where() !== 'complete');
        w.work();
      }
      checkSettled();
      // Whatever has happened, it can still be finished.
      finish();
      checkSettled();
      // At no moment did a commit get a success that nobody had approved.
      for (const { heads, status } of w.statuses())
        for (const gate of status.state === 'success' ? Object.keys(CONTENT) : [])
          expect(approvals.some(covers(gate, heads[0].commit)), gate).toBe(true);
    },
  );
  const numRuns = Number(process.env.RUNS ?? 25);
  fc.assert(property, { seed: 5, numRuns });
  expect(completions).toBeGreaterThan(numRuns);
  expect(reopenings).toBeGreaterThan(numRuns / 4);
});
