import { seededRandom } from '../chaos/random.ts';
import type { Checker } from './check/checker.ts';
import { type Setup, World } from './model/world.ts';
import { settle } from './settle.ts';
import { STEPS, type Step } from './steps.ts';

const STEPS_IN_A_HISTORY = 400;
const STRICT_EVERY = 8;
/** A multiple of most list lengths, so that `choice % length` is even-handed. */
const CHOICES = 4620;

/** All that it takes to play something again. */
export interface History extends Setup {
  steps: Step[];
}

export type Problem = NonNullable<Checker['problem']>;

export interface Result {
  steps: number;
  histories: number;
  /** How often each state of interest came about, not counting the settling at the end of a history. */
  reached: Map<string, number>;
  failure?: { problem: Problem; history: History; stepsBefore: number };
}

/** Takes steps until they run out or a promise breaks, and then lets all settle. */
function play(setup: Setup, steps: (taken: Step[]) => Iterable<Step>, options) {
  const { isStrict, reach, narrate } = options;
  const taken: Step[] = [];
  let isSettling = false;
  const world = new World(setup, (state) => isSettling || reach?.(state), isStrict);
  world.narrate = narrate && ((line) => narrate(`    ${line}`));
  try {
    for (const step of steps(taken)) {
      const [name, item, choice] = step;
      narrate?.(`${name} (#${item + 1}, choice ${choice})`);
      taken.push(step);
      world.now += 7;
      if (STEPS[name][1](world, world.items[item], choice) === false) {
        taken.pop();
        world.now -= 7;
      }
      if (world.checker.problem) break;
    }
    isSettling = true;
    if (!world.checker.problem) narrate?.('all settles');
    settle(world);
  } catch (error) {
    world.checker.problem ??= { symptom: 'threw', detail: error.stack };
  }
  return { problem: world.checker.problem, history: { agents: setup.agents, slots: setup.slots, steps: taken } };
}

export function replay(history: History, narrate?: (line: string) => void) {
  return play(history, () => history.steps, { narrate, isStrict: true });
}

/** Each history has weights of its own, since a step that is always common hides what only its absence allows. */
function generate(seed: number, index: number, length: number, reach) {
  const random = seededRandom(seed, `history ${index}`);
  const agents = Array.from({ length: random.pick([1, 2, 3]) }, () =>
    random.pick(['hooks', 'hooks', 'hooks', 'hooks', 'plain', 'slow'] as const),
  );
  const names = Object.entries(STEPS).flatMap(([name, [weight]]) => {
    const factor = random.pick(
      ['start', 'catch up', 'time', 'agent goes on'].includes(name) ? [0.5, 1, 2] : [0, 0.3, 1, 1, 1, 3],
    );
    return Array(Math.round(weight * factor * 10)).fill(name);
  });
  function* steps(taken: Step[]): Iterable<Step> {
    for (const item of agents.keys()) if (random.next() < 0.8) yield ['start', item, 0];
    while (taken.length < length) {
      const draw = Math.floor(random.next() * agents.length * CHOICES);
      yield [random.pick(names), draw % agents.length, Math.floor(draw / agents.length)];
    }
  }
  return play({ agents, slots: random.pick([1, 2, 3]) }, steps, { reach, isStrict: index % STRICT_EVERY === 0 });
}

/**
 * Leaves out ever shorter runs of steps, then makes choices plainer, for as long as the symptom stays. Which steps
 * are possible depends on those before them, so a library's shrinker, which changes values first, takes far longer.
 */
function shrink(found: { problem: Problem; history: History }) {
  let best = found;
  function attempt(steps: Step[]): boolean {
    const tried = replay({ ...best.history, steps });
    const isSame = tried.problem?.symptom === found.problem.symptom;
    if (isSame) best = tried;
    return isSame;
  }
  for (let before = ''; before !== String(best.history.steps); ) {
    before = String(best.history.steps);
    for (let size = best.history.steps.length >> 1; size > 0; size = size > 4 ? size >> 1 : size - 1)
      for (let at = best.history.steps.length - size; at >= 0; at -= size > 4 ? size : 1)
        if (at < best.history.steps.length) attempt(best.history.steps.toSpliced(at, size));
    for (let at = 0; at < best.history.steps.length; at++) {
      const [name, item, choice] = best.history.steps[at];
      for (let plainer = 0; plainer < Math.min(choice, 12); plainer++)
        if (attempt(best.history.steps.with(at, [name, item, plainer]))) break;
    }
  }
  return best;
}

/** Stops at the first broken promise. The same seed always gives the same steps. */
export function simulate(seed: number, steps: number): Result {
  const result: Result = { steps: 0, histories: 0, reached: new Map() };
  const reach = (state: string) => result.reached.set(state, (result.reached.get(state) ?? 0) + 1);
  while (result.steps < steps && !result.failure) {
    const length = Math.min(STEPS_IN_A_HISTORY, steps - result.steps);
    const played = generate(seed, result.histories++, length, reach);
    result.steps += played.history.steps.length;
    if (played.problem) result.failure = { ...shrink(played), stepsBefore: played.history.steps.length };
  }
  return result;
}

export function describeFailure(seed: number, { steps, failure: { problem, history, stepsBefore } }: Result): string {
  return [
    `Seed ${seed}, after ${steps} steps. ${problem.symptom}: ${problem.detail}`,
    `Shrunk from ${stepsBefore} steps to ${history.steps.length}:`,
    ...history.steps.map(([name, item, choice]) => `  #${item + 1} ${name}${choice ? ` (${choice})` : ''}`),
    'To see all that happens in them:',
    `  make simulate ARGS=--replay <<'END'\n${JSON.stringify(history)}\nEND`,
  ].join('\n');
}
