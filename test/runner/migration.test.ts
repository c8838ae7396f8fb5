import { expect, test } from 'vitest';
import { sessionStateSchema, summaryOf } from '../../libs/domain/session-state.ts';
import { migrateSession } from '../../libs/store/migrations/format-2-sessions.ts';
import { nextStep } from '../../services/tmux-runner/lifecycle/next-step.ts';
import { message, NAME, NOW, outcomesIn, PLAIN, pane, probeOf, situation } from './scene.ts';

const home = {
  slug: '7',
  tmuxName: NAME,
  cwd: '/work/7',
  checkout: { path: '/work/7', strategy: 'clone', mainClone: '/work/7' },
};
const identity = { generation: 1, runner: 'here', harness: 'agent' };
const old = (activity, changes = {}) => ({
  ...{ revision: 'r', v: 1, ...identity, ...home, activity, activitySince: NOW - 5, conversationId: 'talk', seq: 4 },
  ...changes,
});
const run = { epoch: 'run', mode: 'fresh', startedAt: 1, conversationId: 'talk', briefed: true, tokenHash: 'hash' };
const withRun = (phase, changes = {}) => ({ agent: { ...run, phase, ...changes }, hasSlot: true });
const agent = { ...run, tmuxName: NAME };
const batch = { id: 'b', seq: 4, size: 1, purpose: 'messages', via: 'paste', sentAt: NOW - 5 };
const since = NOW - 5;
const migrate = (stored) => sessionStateSchema.parse(JSON.parse(JSON.stringify(migrateSession(stored))));

test.each([
  ['not yet spawned', old('starting'), { phase: 'pending' }],
  ['dead', old('dead'), { phase: 'dead' }],
  ['hibernated', old('hibernated', { deliveredAt: 3 }), { phase: 'hibernated' }],
  ['about to be spawned', old('starting', { ...withRun('intended'), batch }), { phase: 'intended', agent, batch }],
  ['just spawned', old('starting', { ...withRun('launched'), batch }), { phase: 'launched', agent, batch }],
  [
    'slow to start',
    old('starting', withRun('running')),
    { phase: 'running', agent, doing: { name: 'starting', since } },
  ],
  ['in a dialog', old('waiting', withRun('running')), { phase: 'running', agent, doing: { name: 'waiting', since } }],
  [
    'idle',
    old('idle', { ...withRun('running'), restingSince: 2, deliveredAt: 3, degraded: 'why' }),
    {
      phase: 'running',
      agent: { ...agent, degraded: 'why' },
      doing: { name: 'idle', since, restingSince: 2 },
      deliveredAt: 3,
    },
  ],
  [
    'working',
    old('working', { ...withRun('running'), isStalled: true, batch }),
    { phase: 'running', agent, batch, doing: { name: 'working', since, isStalled: true } },
  ],
  [
    'limited',
    old('usage-limited', { ...withRun('running'), limit: { probes: 2 } }),
    { phase: 'running', agent, doing: { name: 'usage-limited', since, probes: 2 } },
  ],
  [
    'hibernating',
    old('idle', { ...withRun('hibernating'), restingSince: 2 }),
    { phase: 'hibernating', agent, restingSince: 2 },
  ],
  ['closed', old('closed', { closedFor: 9 }), { phase: 'closed', closedFor: 9, delivery: undefined }],
])('a session that was %s keeps what was true of it', (_, stored, own) => {
  const state = migrate(stored);
  expect(state).toEqual({ ...identity, home, conversation: { id: 'talk' }, delivery: { seq: 4 }, ...own });
  expect(summaryOf(state).activity).toBe(stored.activity);
});

test('attempts, waits, what was told and what was counted are kept', () => {
  const meter = { transcript: '/t', epoch: 'run', files: {}, cost: 1, savedCost: 1 };
  const conversation = { resumeFailed: true, turnError: 'overloaded', toldTurnError: true, meter };
  const failure = { attempts: 2, at: 1, retryAt: 2, error: 'why' };
  const delivery = {
    redeliverThrough: 3,
    failure,
    hold: { reason: 'capacity', since: 1, told: true },
    toldQueued: true,
  };
  expect(migrate(old('dead', { ...conversation, ...delivery }))).toMatchObject({ conversation, delivery });
});

test.each([
  ['its receipt', { signals: { turn: 'running', at: NOW, receipts: ['m1'] } }, {}],
  ['the mark on its pane', {}, { abilities: PLAIN }],
])('a batch under way is confirmed by %s, and not sent again', (_, known, changes) => {
  const state = migrate(old('idle', { ...withRun('running', known), batch }));
  const marked = pane({ seq: 4, batch: 'b' });
  const result = { found: probeOf(marked), live: { pane: marked, paneCount: 1, observation: { state: 'idle' } } };
  const step = nextStep(state, situation({ waiting: [message(1)], ...changes }), { kind: 'observe', result });
  expect([step.next, step.state.agent.epoch, step.waiting]).toEqual(['reread', 'run', []]);
  expect(outcomesIn(step.writes)).toMatchObject([{ kind: 'delivered' }]);
});
