import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HOOKED, PLAIN, wanted } from './scene.ts';
import { World } from './world.ts';

const isOpen = (world) => world.wanted.status !== 'closed';

const EVENTS = {
  comment: (world) => isOpen(world) && world.accept('comment'),
  ci: (world) => isOpen(world) && world.accept('ci'),
  idle: (world) => world.become('idle'),
  working: (world) => world.become('working'),
  dialog: (world) => world.become('dialog'),
  draft: (world) => world.become('draft'),
  death: (world) => world.isLive && Object.assign(world.run.pane, { dead: true, wasKilled: true }),
  'tmux falls silent, or answers again': (world) => Object.assign(world, { isSilent: !world.isSilent }),
  recall: (world) => world.slot?.status === 'granted' && Object.assign(world.slot, { status: 'recalled' }),
  'an hour': (world) => Object.assign(world, { now: world.now + 3_600_000 }),
  pause: (world) =>
    isOpen(world) && Object.assign(world.wanted, { status: 'paused', heldAfter: world.accepted.length }),
  stop: (world) => Object.assign(world.wanted, { status: 'closed', closing: { reason: 'stop', at: world.now } }),
  start(world) {
    const earlierClosing = world.wanted.closing ?? world.wanted.earlierClosing;
    const isNew = !isOpen(world);
    world.wanted = wanted({ earlierClosing });
    if (isNew) world.record.generation += 1;
    world.accept('start');
  },
};

function tick(world, killedAfter) {
  world.now += 1500;
  if (world.slot?.status === 'wanted') world.slot.status = 'granted';
  world.drain(killedAfter);
}

const event = fc.constantFrom(...Object.keys(EVENTS), 'comment', 'comment', 'idle', 'idle', 'start');
const killedAfter = fc.option(fc.nat(9), { nil: undefined, freq: 2 });
const history = fc.array(fc.tuple(event, killedAfter), { minLength: 10, maxLength: 40, size: 'max' });

test.each([
  ['with hooks', HOOKED],
  ['without hooks', PLAIN],
])('whatever happens to an agent %s, and wherever the runner is killed, the promises hold', (_, abilities) => {
  const phases = new Set();
  const property = fc.property(history, (events) => {
    const world = new World(abilities);
    for (const [name, actions] of events) {
      EVENTS[name](world);
      tick(world, actions);
      phases.add(world.stored?.phase);
      // A stop takes one drain, whatever is held.
      if (!isOpen(world) && !world.isSilent && actions === undefined)
        expect([world.stored.phase, world.isLive, world.outbox, world.slot]).toEqual(['closed', false, [], undefined]);
    }

    // Once all is well again, nothing waits for ever.
    world.isSilent = false;
    if (isOpen(world)) Object.assign(world.wanted, { status: 'active', heldAfter: undefined });
    for (let ticks = 0; ticks < 60 && world.outbox.length > 0; ticks++) {
      world.now += 60_000;
      world.become('idle');
      tick(world);
    }
    const idsIn = ({ messages = [], giveUps = [] }) =>
      [...messages, ...giveUps.map((each) => each.message)].map(({ id }) => id);
    expect(world.outcomes.flatMap(idsIn)).toEqual(world.accepted.map(({ id }) => id));

    const firsts = [...new Set(world.heard.map(({ ordinal }) => ordinal))];
    expect(firsts).toEqual(firsts.toSorted((a, b) => a - b));
    const repeats = world.heard.filter(({ id }, index) => world.heard.findIndex((each) => each.id === id) < index);
    expect(repeats.filter(({ isLabelled }) => !isLabelled)).toEqual([]);
    const delivered = world.outcomes.flatMap(({ kind, messages }) => (kind === 'delivered' ? messages : []));
    const unheard = delivered.filter(({ id, kind }) => kind !== 'start' && !world.heard.some((each) => each.id === id));
    expect(unheard).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
  expect([...phases]).toEqual(
    expect.arrayContaining(['intended', 'running', 'hibernating', 'hibernated', 'dead', 'closed']),
  );
});
