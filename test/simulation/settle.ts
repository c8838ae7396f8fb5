import { MAINTAINER, poll, write } from './model/platform.ts';
import type { Item, World } from './model/world.ts';
import { catchUp } from './steps.ts';

const MOST_ROUNDS = 2000;

/** Faults end, and people do what the ticket asks of them. Everything must then come to rest, with no timer left. */
export function settle(world: World): void {
  const { items } = world;
  Object.assign(world, { isTmuxSilent: false, badCheckouts: 0 });
  for (const item of items) poll(world, item);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    if (world.checker.problem) return;
    if (items.flatMap((item) => [catchUp(world, item), oblige(world, item)]).includes(true)) continue;
    const dueAt = Math.min(...items.map((item) => item.dueAt));
    if (dueAt === Number.POSITIVE_INFINITY) {
      for (const item of items) world.show(item, { is: 'over' });
      return;
    }
    world.now = dueAt;
  }
  const restless = items.find(({ dueAt }) => Number.isFinite(dueAt)) ?? items[0];
  world.show(restless, { is: 'restless', why: `there was still work after ${MOST_ROUNDS} rounds` });
}

function oblige(world: World, item: Item): boolean {
  const agent = item.agent?.isAlive ? item.agent : undefined;
  if (agent?.goOn()) return true;
  if (agent?.doing === 'draft' || agent?.dialog?.isLeftToTerminal) return agent.touch(false);
  const request = item.requests.pop();
  if (request) write(world, item, MAINTAINER, `deny ${request.code}`);
  else if (world.checker.statusOf(item.index) === 'paused') write(world, item, MAINTAINER, 'resume');
  else return false;
  return true;
}
