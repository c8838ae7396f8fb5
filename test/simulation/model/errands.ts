import { linkTo, platformTime, threadOf } from './platform.ts';
import type { Item, World } from './world.ts';

// What the other services do for the dispatcher. Each serves the head of its lane, and says whether there was one.

export function lookUp(world: World, item: Item): boolean {
  const lookup = item.lookups.shift();
  if (lookup) world.enqueue(item, { type: 'thread', start: lookup.start, comments: threadOf(item) });
  return lookup !== undefined;
}

export function notify(world: World, item: Item): boolean {
  const notice = item.notices.shift();
  if (!notice) return false;
  const { content, place } = notice;
  const id = world.serial();
  world.show(world.items[place.number - 1], { is: 'notice', id, content });
  if (content.kind === 'request') {
    const { code, asked } = content;
    item.requests.push({ code, asked });
    const posted = { at: platformTime(world), commentId: String(id), url: linkTo(item, id).url };
    world.enqueue(item, { type: 'chore', chore: { kind: 'request-posted', code, ...posted } });
  }
  return true;
}

export function push(world: World, item: Item, isRefused = false): boolean {
  const proposal = item.pushes.shift();
  if (!proposal) return false;
  const result = isRefused
    ? { outcome: 'failed', error: 'the push was refused' }
    : { outcome: 'pushed', branch: 'work', base: 'main', sha: 'abc', hasUncommitted: false };
  const { generation } = proposal.caller;
  world.enqueue(item, { type: 'outcome', generation, outcome: { kind: 'pushed', proposal, result } });
  return true;
}

export function propose(world: World, item: Item): boolean {
  const proposal = item.proposals.shift();
  if (!proposal) return false;
  world.show(item, { is: 'pull-written', call: proposal.title });
  const pull = { ...item.place.code, number: 100 + item.index, kind: 'pull' };
  const result = { outcome: item.hasPull ? 'updated' : 'opened', pull, url: `${item.place.url}/pull` };
  item.hasPull = true;
  world.enqueue(item, { type: 'chore', chore: { kind: 'proposed', caller: proposal.caller, result } });
  return true;
}
