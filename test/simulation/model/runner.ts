import { sessionStateSchema } from '../../../libs/domain/session-state.ts';
import { planAdmission } from '../../../services/tmux-runner/capacity/plan-admission.ts';
import { freshState } from '../../../services/tmux-runner/lifecycle/end.ts';
import { nextStep } from '../../../services/tmux-runner/lifecycle/next-step.ts';
import { isAction, type Observed, STORED_FIRST } from '../../../services/tmux-runner/lifecycle/step.ts';
import { carryOut } from './tmux.ts';
import { type Item, RUNNER, type World } from './world.ts';

const MOST_PASSES = 200;

/** Takes a session further, until it rests or `isFarEnough`. Only a wake or a timer makes the runner look. */
export function run(world: World, item: Item, isFarEnough = (_stop: string) => false): boolean {
  if (!item.pass && item.dueAt > world.now) return false;
  item.pass ??= drain(world, item);
  while (item.pass) {
    const { done, value } = item.pass.next();
    item.pass.stoppedAt = value;
    if (done) item.pass = undefined;
    else if (isFarEnough(value)) break;
  }
  return true;
}

/** What was not stored is gone, and the work that was under way is taken up again. */
export function crash(world: World): boolean {
  const busy = world.items.filter(({ pass }) => pass);
  for (const item of busy) {
    world.reach(`the runner crashes ${item.pass.stoppedAt}`);
    item.pass = undefined;
    world.wake(item);
  }
  return busy.length > 0;
}

/** As `session/drain.ts`. Anything at all may happen at each `yield`. */
function* drain(world: World, item: Item) {
  item.dueAt = Number.POSITIVE_INFINITY;
  if (!item.record?.session) return;
  for (let passes = 0; passes < MOST_PASSES; passes++) {
    const next = yield* takeSteps(world, item);
    if (next === 'reread') continue;
    item.dueAt = Math.min(item.dueAt, next.againAt ?? Number.POSITIVE_INFINITY);
    return;
  }
  world.show(item, { is: 'restless', why: `the runner took ${MOST_PASSES} passes in a row` });
}

function* takeSteps(world: World, item: Item) {
  const { record, settings, abilities } = item;
  const wanted = record.session;
  const read = { entries: [...item.outbox], slot: world.slots.get(item.id) };
  const state = item.state ?? freshState(record.generation, wanted);
  const pass = { state, waiting: read.entries.map(({ message }) => message), slot: read.slot, tidyUps: [] };
  const fixed = { itemId: item.id, record, wanted, settings, abilities, runner: RUNNER, socket: 'agents' };
  const writes = [];
  let observed: Observed | undefined;
  for (;;) {
    const { waiting, slot } = pass;
    const situation = { ...fixed, waiting, slot, now: world.now, newId: world.newId(), mayStartServer: true };
    const step = nextStep(world.guard(pass.state), world.guard({ ...situation, maxRetries: 3 }), world.guard(observed));
    const { next } = step;
    Object.assign(pass, { state: step.state, waiting: step.waiting, slot: step.slot });
    writes.push(...step.writes);
    const isToStore = !isAction(next) || STORED_FIRST.includes(next.kind);
    if (isToStore && !commit(world, item, pass, read, writes.splice(0))) return 'reread';
    if (!isAction(next)) {
      if (pass.tidyUps.length > 0) yield 'before it tidies up';
      for (const tidyUp of pass.tidyUps) tidyUp();
      return next;
    }
    yield isToStore ? 'between storing and acting' : 'elsewhere';
    observed = { ...next, result: carryOut(world, item, pass, next) };
    world.narrate?.(`#${item.place.number} ${step.state.phase}: ${next.kind}`);
    yield isToStore ? 'between acting and storing' : 'elsewhere';
  }
}

/** As `session/ledger.ts`. */
function commit(world: World, item: Item, pass, read, writes): boolean {
  const wantsSlot = writes.some(({ kind, slot }) => kind === 'put-slot' && slot.status === 'wanted');
  const [head] = read.entries;
  if ((head && head !== item.outbox[0]) || (wantsSlot && read.slot !== world.slots.get(item.id))) {
    world.reach('a pass is overtaken, and begins again');
    return false;
  }
  const taken = read.entries.length - pass.waiting.length;
  for (const entries of [read.entries, item.outbox]) entries.splice(0, taken);
  if (pass.state.phase !== item.state?.phase) world.reach(`a session becomes ${pass.state.phase}`);
  item.state = world.guard(pass.state, sessionStateSchema);
  for (const write of writes) store(world, item, pass, write);
  return true;
}

function store(world: World, item: Item, { tidyUps }, write): void {
  const { kind, event, agent } = write;
  if (kind === 'report') world.enqueue(item, event);
  if (kind === 'remember') item.history = [...item.history, ...write.entries];
  if (kind === 'forget-history') item.history = [];
  if (kind === 'put-slot') world.slots.set(write.id, write.slot);
  if (kind === 'remove-slot') world.slots.delete(write.id);
  if (kind === 'release-run') tidyUps.push(() => item.runs.delete(agent.epoch));
  if (kind === 'remove-mail') tidyUps.push(() => item.runs.get(agent.epoch)?.mail.delete(write.batch.id));
  if (kind === 'log') world.narrate?.(`#${item.place.number} logs ${event.event} ${event.fields.reason ?? ''}`);
}

/** As `capacity/admit.ts`. Says whether that changed anything. */
export function admit(world: World): boolean {
  const { slots, items } = world;
  const isGone = ({ epoch }) =>
    !world.isTmuxSilent && !items.some(({ agent }) => agent?.isAlive && agent.pane.epoch === epoch);
  for (const [id, { leftover }] of slots) if (leftover && isGone(leftover)) slots.delete(id);
  const restingSince = ({ state }) => (state?.doing ?? state)?.restingSince;
  const idle = items
    .filter((item) => slots.has(item.id) && restingSince(item) !== undefined)
    .sort((a, b) => restingSince(a) - restingSince(b))
    .map(({ id }) => id);
  const plan = planAdmission({
    ...{ runner: RUNNER, slots, cap: world.setup.slots, idle },
    ...{ repositoryCaps: new Map(), idleElsewhere: [], limitedHarnesses: new Set(), served: [] },
  });
  const changes = [
    ...plan.grant.map((id) => [id, { status: 'granted', blockedBy: undefined }]),
    ...plan.recall.map((id) => [id, { status: 'recalled' }]),
    ...[...plan.block].flatMap(([id, blockedBy]) => (slots.get(id).blockedBy ? [] : [[id, { blockedBy }]])),
  ];
  for (const [id, change] of changes) {
    slots.set(id, { ...slots.get(id), ...change });
    world.wake(items.find((item) => item.id === id));
    world.reach(change.status ? `a slot is ${change.status}` : 'a session waits for a slot');
  }
  return changes.length > 0;
}
