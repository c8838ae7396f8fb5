import { expect, test } from 'vitest';
import { sessionStateSchema } from '../../libs/domain/session-state.ts';
import { nextStep } from '../../services/tmux-runner/lifecycle/next-step.ts';
import { message, NAME, NO_ANSWER, NOW, outcomesIn, PLAIN, pane, probeOf, situation, wanted } from './scene.ts';

const signals = (changes = {}) => ({ turn: 'ended', at: NOW - 1000, receipts: [], ...changes });
const agent = (changes = {}) => ({
  tmuxName: NAME,
  epoch: 'run',
  mode: 'fresh',
  startedAt: 0,
  briefed: true,
  isConfined: true,
  ...changes,
});
const state = (phase, changes = {}) => ({
  ...{ generation: 1, runner: 'here', harness: 'agent', home: { slug: '7', tmuxName: NAME } },
  ...{ conversation: { id: 'talk' }, delivery: { seq: 1 }, phase, ...changes },
});
const running = (changes = {}) =>
  state('running', { agent: agent(), doing: { name: 'idle', since: NOW - 1000 }, ...changes });
const batch = (via = 'paste') => ({ id: 'b', seq: 1, size: 1, purpose: 'messages', via });
const sending = (via = 'paste') => running({ batch: batch(via) });

const seen = (observation, { traces = {}, ...live } = {}) => ({
  kind: 'observe',
  result: { found: probeOf(pane()), traces, live: { pane: pane(), paneCount: 1, observation, ...live } },
});
const gone = (found, traces = {}) => ({ kind: 'observe', result: { found: probeOf(found), traces } });
const unanswered = (kind) => ({ kind, result: { found: NO_ANSWER } });
const named = (occupant) => ({ kind: 'claim-name', result: { slug: '7', tmuxName: NAME, occupant } });
const pasted = (result) => ({ kind: 'paste', batch: batch(), submit: true, result });
const IDLE = { state: 'idle' };
const one = { waiting: [message(1)] };
const stopped = { ...one, wanted: wanted({ status: 'closed', closing: { reason: 'stop', at: 5 } }) };
const checkout = { path: '/work/7', strategy: 'clone', mainClone: '/work/7' };
const failing = { seq: 1, failure: { attempts: 2, at: 0, retryAt: 0, error: 'before' } };

// Each row: the state, the situation, what was observed, and what must come of them.
const ROWS = {
  'a hibernated agent with nothing to do stays so': [
    state('hibernated'),
    {},
    undefined,
    { next: 'done', phase: 'hibernated' },
  ],
  'a message wakes it': [state('hibernated'), one, undefined, { next: 'claim-name' }],
  'nothing is spawned before the briefing is stored': [
    state('pending'),
    { ...one, wanted: wanted({ briefed: false }) },
    undefined,
    { hold: 'briefing' },
  ],
  'a pause holds later messages': [
    state('dead'),
    { ...one, wanted: wanted({ status: 'paused', heldAfter: 0 }) },
    undefined,
    { hold: 'paused', left: 1 },
  ],
  'a spawn waits for a slot': [state('dead'), one, named(probeOf()), { hold: 'admission', slot: 'wanted' }],
  'and goes on with one': [
    state('dead'),
    { ...one, slot: { status: 'granted' } },
    named(probeOf()),
    { next: 'prepare-folder', phase: 'pending' },
  ],
  'a live agent of ours is adopted': [
    state('dead'),
    one,
    named(probeOf(pane())),
    { phase: 'running', slot: 'granted', outcomes: ['spawned'] },
  ],
  "a stranger's session costs an attempt": [
    state('dead'),
    one,
    named(probeOf(pane({ owner: '' }))),
    { next: 'reread', attempts: 1 },
  ],
  'no answer spawns nothing': [state('dead'), one, named(NO_ANSWER), { next: 'reread', attempts: 1 }],
  'a dead pane is cleared first': [state('dead'), one, named(probeOf(pane({ dead: true }))), { next: 'free-name' }],
  'an intent that tmux never heard of costs nothing': [
    state('intended', { agent: agent(), batch: batch('argv') }),
    one,
    gone(),
    { phase: 'pending', attempts: undefined, left: 1 },
  ],
  'a failed resume is followed by a fresh start': [
    state('launched', { agent: agent({ mode: 'resume' }) }),
    one,
    gone(pane({ dead: true, exitStatus: '1' })),
    { phase: 'dead', resumeFailed: true, attempts: undefined },
  ],
  'an agent that is up is announced': [
    state('launched', { agent: agent() }),
    {},
    seen(IDLE),
    { phase: 'running', outcomes: ['spawned'] },
  ],
  'an idle agent is given the message': [running(), one, seen(IDLE), { next: 'paste' }],
  'a dialog holds it': [running(), one, seen({ state: 'dialog' }), { hold: 'dialog', attempts: undefined }],
  "so does a person's draft": [running(), one, seen({ state: 'draft', draft: 'half' }), { hold: 'draft' }],
  'a working agent gets it by mail': [running(), one, seen({ state: 'working' }), { next: 'open-mail' }],
  'but no CI output': [
    running(),
    { waiting: [message(1, { kind: 'ci' })] },
    seen({ state: 'working' }),
    { hold: 'working' },
  ],
  'a usage limit is told at once': [
    running(),
    one,
    seen({ ...IDLE, limitedAt: NOW }),
    { hold: 'usage-limit', outcomes: ['waited-long'] },
  ],
  'a withdrawn message is dropped': [
    running(),
    { ...one, wanted: wanted({ dropped: ['m1'] }) },
    undefined,
    { left: 0, outcomes: [] },
  ],
  'without hooks the paste is the receipt': [
    sending(),
    { ...one, abilities: PLAIN },
    pasted({ outcome: 'pasted' }),
    { left: 0, outcomes: ['delivered'] },
  ],
  'with hooks it is not': [sending(), one, pasted({ outcome: 'pasted' }), { left: 1 }],
  'a receipt confirms the batch': [
    sending(),
    one,
    seen({ state: 'working' }, { traces: { signals: signals({ receipts: ['m1'] }) } }),
    { left: 0 },
  ],
  'a batch in the pane is not pasted again': [
    sending(),
    one,
    seen(IDLE, { pane: pane({ batch: 'b' }) }),
    { hold: 'receipt' },
  ],
  'a pane that is ahead confirms nothing': [sending(), one, pasted({ outcome: 'ahead', seq: 9 }), { left: 1, seq: 9 }],
  'unread mail is withdrawn when the turn ends': [
    sending('mailbox'),
    one,
    seen(IDLE, { mail: 'queued' }),
    { next: 'withdraw-mail' },
  ],
  'a batch that may have arrived waits for tmux': [
    sending(),
    one,
    unanswered('observe'),
    { hold: 'tmux-away', attempts: undefined },
  ],
  'a full disk holds a spawn': [
    state('dead'),
    { ...one, slot: { status: 'granted' } },
    { kind: 'claim-name', result: { ...named(probeOf()).result, isDiskFull: true } },
    { hold: 'disk-full', attempts: undefined, left: 1 },
  ],
  'and an overdue receipt, which no hook could save': [
    running({ batch: { ...batch(), sentAt: NOW - 60_000 } }),
    one,
    seen(IDLE, { isDiskFull: true, pane: pane({ batch: 'b', enters: 1 }) }),
    { hold: 'disk-full', attempts: undefined, redeliverThrough: undefined },
  ],
  'a death labels what was not confirmed': [
    sending(),
    one,
    gone(),
    { phase: 'dead', redeliverThrough: 1, attempts: 1, outcomes: ['died'] },
  ],
  'a second death takes no label away': [
    running({ batch: batch(), delivery: { seq: 1, redeliverThrough: 2 } }),
    { waiting: [message(1), message(2)] },
    gone(),
    { phase: 'dead', redeliverThrough: 2 },
  ],
  'a batch stays in flight when its agent dies under a second Enter': [
    sending(),
    one,
    { kind: 'press-enter', batch: batch(), result: { outcome: 'dead' } },
    { next: 'reread', batch: 'b' },
  ],
  'without hooks, a late exit may have followed the first prompt': [
    state('launched', { agent: agent({ mode: 'resume' }), batch: batch('argv') }),
    { ...one, abilities: PLAIN },
    gone(pane({ dead: true, exitStatus: '1' })),
    { phase: 'dead', redeliverThrough: 1 },
  ],
  'an early one has not': [
    state('launched', { agent: agent({ mode: 'resume', startedAt: NOW - 500 }), batch: batch('argv') }),
    { ...one, abilities: PLAIN },
    gone(pane({ dead: true, exitStatus: '1' })),
    { phase: 'dead', redeliverThrough: undefined },
  ],
  'with nothing to deliver, a silent tmux is still asked again': [
    running(),
    {},
    unanswered('observe'),
    { next: 'wait' },
  ],
  'the last attempt gives the message up': [
    running({ batch: batch(), delivery: failing }),
    one,
    gone(),
    { left: 0, outcomes: ['died', 'gave-up'] },
  ],
  'a death in a turn is told': [
    running(),
    {},
    gone(undefined, { signals: signals({ turn: 'running' }) }),
    { outcomes: ['died', 'cut-short'] },
  ],
  'a recalled agent hibernates': [running(), { slot: { status: 'recalled' } }, seen(IDLE), { phase: 'hibernating' }],
  'unless a person is attached': [
    running(),
    { slot: { status: 'recalled' } },
    seen(IDLE, { pane: pane({ attached: 1 }) }),
    { phase: 'running', slot: 'granted' },
  ],
  'a hibernating agent is given nothing': [state('hibernating', { agent: agent() }), one, undefined, { next: 'find' }],
  'a stop goes ahead of a batch': [
    sending(),
    stopped,
    { kind: 'find', result: { found: probeOf(pane()) } },
    { next: 'end-agent' },
  ],
  'but writes nothing off on doubt': [
    sending(),
    stopped,
    unanswered('find'),
    { next: 'wait', phase: 'running', left: 1 },
  ],
  'a checkout in use is not removed': [
    running({ home: { tmuxName: NAME, checkout } }),
    stopped,
    { kind: 'end-agent', ours: probeOf(pane()), result: 'survived' },
    { next: 'clear-away', remove: undefined },
  ],
  'another goes only if its work is saved': [
    running({ home: { tmuxName: NAME, checkout } }),
    stopped,
    { kind: 'end-agent', ours: probeOf(pane()), result: 'ended' },
    { remove: { checkout, force: false } },
  ],
  'a close accounts for what waited': [
    running(),
    stopped,
    { kind: 'clear-away', session: 'kill', result: {} },
    { phase: 'closed', outcomes: ['dropped', 'closed'] },
  ],
  'a move waits for the old runner': [
    running({ runner: 'there' }),
    one,
    { kind: 'call-runner', result: 'present' },
    { next: 'wait', phase: 'running' },
  ],
  'unless that is away': [
    running({ runner: 'there' }),
    one,
    { kind: 'call-runner', result: 'away' },
    { phase: 'hibernated', left: 1 },
  ],
};

test.each(Object.entries(ROWS))('%s', (_, [before, changes, observed, expected]) => {
  const { state, next, writes, waiting, slot } = nextStep(before, situation(changes), observed);
  const { hold, failure, seq, redeliverThrough } = state.delivery ?? {};
  expect({
    ...{ next: next.kind ?? (next.againAt ? 'wait' : next), remove: next.remove, phase: state.phase },
    ...{ hold: hold?.reason, attempts: failure?.attempts, seq, redeliverThrough, batch: state.batch?.id },
    ...{ left: waiting.length, slot: slot?.status, resumeFailed: state.conversation.resumeFailed },
    outcomes: outcomesIn(writes).map(({ kind }) => kind),
  }).toMatchObject(expected);
  expect(sessionStateSchema.parse(state)).toEqual(state);
});
