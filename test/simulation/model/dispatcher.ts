import { inboxEventSchema } from '../../../libs/domain/inbox/inbox-event.ts';
import { recordSchema } from '../../../libs/domain/record.ts';
import { decide } from '../../../services/dispatcher/decide/decide.ts';
import { toldOf } from '../../../services/dispatcher/decide/told.ts';
import { type Item, RUNNER, type World } from './world.ts';

/** Decides the head of the inbox. All of that commits or none does, so a crash is the same as a delay. */
export function dispatch(world: World, item: Item): boolean {
  const entry = item.inbox.shift();
  if (!entry) return false;
  const { record, state, briefing, history, versions, outbox } = item;
  const waiting = outbox.map(({ message }) => message);
  const told =
    entry.event.type === 'comment-edit' && record?.session
      ? toldOf(record, state, { briefing, history, versions, waiting })
      : undefined;
  const circumstances = { config: world.config, now: world.now, acceptedAt: entry.at, seed: entry.id, runner: RUNNER };
  const decided = decide(record, world.guard(entry.event, inboxEventSchema), world.guard({ ...circumstances, told }));
  for (const effect of decided.effects) apply(world, item, world.guard(effect));
  item.record = decided.record && world.guard(decided.record, recordSchema);
  if (item.record?.session?.status === 'closed') Object.assign(item, { briefing: undefined, versions: {} });
  return true;
}

function apply(world: World, item: Item, effect): void {
  switch (effect.type) {
    case 'message':
      item.outbox.push({ message: effect.message });
      world.wake(item);
      break;
    case 'revision':
      // The head is written anew too, which fails the commit of a pass that has read the old words.
      item.outbox = item.outbox.map((entry, index) =>
        entry.message.id === effect.message.id ? { message: effect.message } : index === 0 ? { ...entry } : entry,
      );
      world.reach('an edit changes what still waits');
      world.wake(item);
      break;
    case 'reconcile':
      world.wake(item);
      break;
    case 'briefing':
      item.briefing = effect.briefing;
      break;
    case 'version':
      item.versions = { ...item.versions, [effect.nodeId]: effect.version };
      break;
    case 'lookup':
      if (effect.lookup.kind === 'thread') item.lookups.push(effect.lookup);
      break;
    case 'notice':
      item.notices.push(effect.notice);
      break;
    case 'push':
      item.pushes.push(effect.proposal);
      break;
    case 'proposal':
      item.proposals.push(effect.proposal);
      break;
    case 'reaction':
      if (effect.reaction.state === 'completed')
        world.show(item, { is: 'reaction', id: Number(effect.reaction.comment.id) });
      break;
    case 'reply':
      if (effect.result.effect !== 'queued') world.show(item, { is: 'pull-answered', call: effect.requestId });
      break;
    case 'audit':
      world.narrate?.(`#${item.place.number} logs ${effect.event.event} ${effect.event.fields.reason ?? ''}`);
  }
}
