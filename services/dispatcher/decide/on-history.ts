import { isAuthorized, isSince, needsStartCommand } from '../../../libs/domain/hearing.ts';
import type { HistoryEvent, TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import { repeatKeys } from '../../../libs/store/seen.ts';
import { readComment } from '../../../libs/text/read-comment.ts';
import type { Decision } from './decision.ts';
import { orderingId, precedes } from './ordering.ts';

/** Replays the first start that nobody has acted on or called off, with all that was written after it. */
export function onHistory(decision: Decision, { events, from, isSource, answered }: HistoryEvent): void {
  if (decision.openSession) return;
  const { record, settings, circumstances } = decision;
  function isDue(event: TicketEvent): boolean {
    const { at } = event;
    if (record.control && at <= record.control.at) return false;
    if (
      answered &&
      !precedes(answered, { at, commentId: 'comment' in event ? orderingId(event.comment) : undefined })
    ) {
      decision.log('poll.start_skipped', { reason: 'answered' });
      return false;
    }
    if (!isSince(at, from) && isSource) decision.log('poll.start_skipped', { reason: 'redis-data-lost' });
    return isSince(at, from);
  }

  const commands = events.map((event) => commandIn(decision, event));
  const lastEnd = commands.findLastIndex((command) => command === 'stop' || command === 'cleanup');
  let begin = events.findIndex(
    (event, index) => index > lastEnd && (commands[index] === 'start' || commands[index] === 'do') && isDue(event),
  );
  if (begin < 0 && lastEnd < 0 && !needsStartCommand(settings)) {
    const labelling = events.findLast(({ type }) => type === 'label');
    if (labelling && isDue(labelling)) begin = events.indexOf(labelling);
  }
  if (begin < 0) return;
  for (const [index, event] of events.slice(begin).entries()) {
    const isNew = !repeatKeys(event).some((key) => circumstances.seen?.has(key));
    if (isNew && (index === 0 || event.type === 'comment')) decision.effects.push({ type: 'replay', event });
  }
}

function commandIn({ settings: { authorizedUsers, control } }: Decision, event: TicketEvent): string | undefined {
  if (event.type !== 'comment' || !control.enabled) return undefined;
  if (!isAuthorized(event.actor, authorizedUsers) || event.actor.isBot) return undefined;
  const { start, stop, pause, resume, cleanup, do: once } = control.keywords;
  const [command, another] = readComment(event.body, { start, stop, pause, resume, cleanup, do: once }).commands;
  return another ? undefined : command;
}
