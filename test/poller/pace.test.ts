import fc from 'fast-check';
import { expect, test } from 'vitest';
import { configSchema } from '../../libs/config/schema.ts';
import { github as platform } from '../../libs/platform/github/platform.ts';
import { activeUntil } from '../../services/ingest/poller/active-sessions.ts';
import { whatIsDue } from '../../services/ingest/poller/due.ts';
import { advance, waitOf } from '../../services/ingest/poller/pace.ts';
import { started } from '../dispatcher/scene.ts';

const [MINUTE, HOUR] = [60_000, 3_600_000];

/** An hour of polls that follow one another as fast as the pace allows. `others` spend that much of the quota evenly. */
function pollForAnHour({ limit, used = 0, others = 0, costs, requestMs = 10 }) {
  const polls = [];
  let [pace, now, ours] = [undefined, 0, 0];
  while (now < HOUR) {
    const { requests, charged } = costs[polls.length % costs.length];
    now += requests * requestMs;
    ours += charged;
    const remaining = limit - used - ours - Math.floor((others * now) / HOUR);
    polls.push({ at: now, requests, remaining });
    const quota = { limit, remaining, resetAt: HOUR, perMinute: 900 };
    pace = advance(pace, { requests, charged, quota, leastPauseMs: 0 }, now);
    now += waitOf(pace)?.ms ?? 0;
  }
  return { polls, ours };
}

const cost = fc
  .record({ free: fc.integer({ min: 1, max: 10 }), charged: fc.nat(20) })
  .map(({ free, charged }) => ({ requests: free + charged, charged }));
const loads = fc.record({
  limit: fc.integer({ min: 5000, max: 15_000 }),
  used: fc.nat(2000),
  others: fc.nat(400),
  costs: fc.array(cost, { minLength: 1, maxLength: 6 }),
  requestMs: fc.integer({ min: 1, max: 300 }),
});

test('under any load, polling leaves room for posts, keeps the limit for a minute, and never stalls', () => {
  const holds = (load) => {
    const { polls } = pollForAnHour(load);
    let [first, inMinute, busiest, longestGap] = [0, 0, 0, 0];
    for (const [index, { at, requests }] of polls.entries()) {
      for (inMinute += requests; polls[first].at <= at - MINUTE; first++) inMinute -= polls[first].requests;
      busiest = Math.max(busiest, inMinute);
      longestGap = Math.max(longestGap, at - (polls[index - 1]?.at ?? 0));
    }
    expect(polls.at(-1).remaining).toBeGreaterThanOrEqual(load.limit / 10 - 30);
    // Notices may come at 72 a minute, and a write is five points.
    expect(busiest + 72 * 5).toBeLessThanOrEqual(900);
    expect(longestGap).toBeLessThan(3 * MINUTE);
  };
  fc.assert(fc.property(loads, holds), { seed: 21, numRuns: 100 });
});

test('too much to poll is spread evenly over the hour, and uses all that is spare', () => {
  const { polls, ours } = pollForAnHour({ limit: 5000, costs: [{ requests: 6, charged: 3 }] });
  const inTenMinutes = (index) => polls.filter(({ at }) => Math.floor(at / (10 * MINUTE)) === index).length;
  const afterTheBurst = [1, 2, 3, 4, 5].map(inTenMinutes);
  expect(Math.max(...afterTheBurst) / Math.min(...afterTheBurst)).toBeLessThan(1.1);
  expect(ours).toBeGreaterThan(4400);
});

test('free polls go on when only the reserve is left, and a charged one waits for the new quota', () => {
  const quota = { limit: 5000, remaining: 400, resetAt: HOUR, perMinute: 900 };
  const after = (charged) => advance(undefined, { requests: 6, charged, quota, leastPauseMs: 0 }, 0);
  expect([waitOf(after(0)), waitOf(after(1))]).toEqual([undefined, { ms: HOUR, limit: 'hour' }]);
  expect(waitOf(advance(after(1), undefined, HOUR))).toBeUndefined();
});

test('a server that reports no quota is not paced', () => {
  expect(advance(undefined, { requests: 9000, charged: 9000, leastPauseMs: 0 }, 0)).toBeUndefined();
});

test.each([
  [{}, [60, 5]],
  [{ intervalSeconds: 60 }, [60, 60]],
  [{ intervalSeconds: 300, activeSeconds: 10 }, [300, 10]],
])('with %j the pauses are %j', (given, pauses) => {
  const { polling } = configSchema.parse({ polling: given });
  expect([polling.intervalSeconds, polling.activeSeconds]).toEqual(pauses);
});

test('a session is active for ten minutes after its agent ran, and for a day while it waits for an answer', () => {
  const { record } = started();
  const at = record.session.createdAt + HOUR;
  const lasts = (session, ranAt?) => activeUntil({ ...record, session: { ...record.session, ...session } }, ranAt) - at;
  expect(lasts({})).toBeLessThan(0);
  expect([lasts({}, at), lasts({ lastEventAt: at })]).toEqual([10 * MINUTE, 10 * MINUTE]);
  expect([lasts({ askedAt: at }), lasts({ approvals: { requests: [{ openedAt: at }] } })]).toEqual([
    24 * HOUR,
    24 * HOUR,
  ]);
  expect(lasts({ approvals: { requests: [{ openedAt: at, ruling: {} }] } })).toBeLessThan(0);
  expect(lasts({ status: 'closed' }, at)).toBeLessThan(0);
});

test.each([
  ['after five seconds', 10, { a: 5, b: 4 }, 0, [undefined, ['a']]],
  ['the longest waiting first', 10, { a: 5, b: 9 }, 0, [undefined, ['b', 'a']]],
  ['beside a cycle', 60, { a: 5, b: 4 }, 0, ['all', ['a']]],
  ['no sooner than the platform asks', 40, { a: 29, b: 30 }, 30, [undefined, ['b']]],
  ['nor that soon after a cycle', 29, { a: 50, b: 50 }, 30, [undefined, []]],
  ['nor that soon before one', 60, { a: 29, b: 50 }, 30, [undefined, []]],
  ['and a cycle waits as long', 89, { a: 200, b: 200 }, 90, [undefined, []]],
])('active repositories are due %s', (_, cycleAgo, looksAgo, leastPause, expected) => {
  const now = HOUR;
  const looks = Object.entries(looksAgo).map(([name, ago]) => [name, { at: now - ago * 1000, failures: 0 }]);
  const due = whatIsDue({
    ...{ config: configSchema.parse({ polling: { enabled: true } }), platform, startedAt: 0, now },
    status: { sourcesPolledAt: now - cycleAgo * 1000, limitedUntil: 0 },
    schedule: { looks: Object.fromEntries(looks), leastPauseMs: leastPause * 1000 },
    active: new Map(['a', 'b'].map((name) => [name, { provider: 'github' }])),
  });
  expect([due.cycle?.scope, due.looks.map(([name]) => name)]).toEqual(expected);
});
