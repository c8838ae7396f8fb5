import { expect, test } from 'vitest';
import { configSchema } from '../../libs/config/schema.ts';
import { deliveriesOf } from '../../services/admin/deliveries/list.ts';
import { adviseOnDelivery } from '../../services/admin/explain/advise.ts';
import { wordStep } from '../../services/admin/explain/steps.ts';
import type { SessionFacts } from '../../services/admin/sessions/facts.ts';
import { needsOf } from '../../services/admin/status/needs.ts';

const heldFor = (reason: string, state = {}) =>
  ({
    ref: 'github:acme/shop#1',
    record: { item: { provider: 'github', url: '' }, givenUp: [] },
    wanted: { status: 'active' },
    state: { activity: 'hibernated', ...state },
    waiting: [{ id: 'm1', ordinal: 1, text: 'hello', acceptedAt: Date.now() }],
    hold: { reason, since: Date.now() },
  }) as SessionFacts;

test.each([
  ['capacity', {}, ['at-capacity'], /maxLiveSessions/],
  ['admission', {}, [], /granted it room/],
  ['stalled', { activity: 'working', isStalled: true }, ['stalled'], /interrupt the turn/],
])('a hold for %s has its remedy, and needs a person unless it is routine', (reason, state, kinds, remedy) => {
  const facts = heldFor(reason, state);
  expect(needsOf(facts, configSchema.parse({})).map(({ kind }) => kind)).toEqual(kinds);
  expect(adviseOnDelivery(deliveriesOf(facts)[0], facts).next).toEqual([expect.stringMatching(remedy)]);
});

test.each([
  ['too-old', /older than retention/],
  ['backlog-full', /too many messages/],
  ['before-reset', /before the work item was reset/],
])('a drop for %s is put into words', (reason, words) => {
  const line = { ts: '', source: 'poll', event: 'dispatch.dropped', level: 'info', pid: 1, reason } as const;
  expect(wordStep(line).text).toMatch(words);
});
