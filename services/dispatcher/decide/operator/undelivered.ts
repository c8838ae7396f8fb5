import type { MessageTrace } from '../../../../libs/domain/message.ts';
import { workItemId } from '../../../../libs/domain/work-item.ts';
import type { Decision } from '../decision.ts';

// What the ticket shows must not pass for something that the agent has read.

/** The `origin.action` of an operator's reply that the ticket was not told of. */
export const UNNOTED = 'unnoted';

const LISTED_COMMENTS = 50;

export function tellDroppedByOperator(decision: Decision, dropped: readonly MessageTrace[]): void {
  for (const message of dropped) if (message.kind === 'comment') decision.react(message, 'error');
  tell(decision, dropped, 'dropped', 'An operator dropped these, so they were not delivered to the agent');
}

export function tellAuthorRemoved(decision: Decision, dropped: readonly MessageTrace[]): void {
  tell(
    decision,
    dropped,
    'author-removed',
    'Whoever wrote these is no longer authorized, so they were not delivered to the agent',
  );
}

/** Comments have a notice of their own. */
export function tellRepliesLostToClose(decision: Decision, dropped: readonly MessageTrace[]): void {
  const replies = dropped.filter(({ kind }) => kind === 'operator');
  tell(decision, replies, 'replies-undelivered', 'The session was closed, so these were not delivered to the agent');
}

/** A message that had just set off cannot be taken back. */
export function tellDropCameTooLate(decision: Decision, delivered: readonly MessageTrace[]): void {
  const escaped = delivered.filter(({ id }) => wasDropped(decision, id));
  tell(decision, escaped, 'drop-too-late', 'These were already on their way, and did reach the agent after all');
}

/** The ticket has been told of such a message already. */
export function wasDropped({ record }: Decision, id: string): boolean {
  return record.session?.dropped?.includes(id) ?? false;
}

/** One notice for each ticket that shows any of the messages. */
function tell(decision: Decision, messages: readonly MessageTrace[], topic: string, opening: string): void {
  const shown = messages.filter(
    ({ kind, origin }) => kind === 'comment' || (kind === 'operator' && origin.action !== UNNOTED),
  );
  for (const [id, place] of new Map(shown.map(({ place }) => [workItemId(place), place]))) {
    const here = shown.filter((message) => workItemId(message.place) === id);
    const links = here.flatMap(({ comment }) => comment?.url ?? []);
    const replies = here.length - links.length;
    const lines = [
      ...links.slice(0, LISTED_COMMENTS),
      ...(links.length > LISTED_COMMENTS ? [`${links.length - LISTED_COMMENTS} more comments`] : []),
      ...(replies > 0 ? [`${replies === 1 ? 'a reply' : `${replies} replies`} from an operator, noted above`] : []),
    ];
    const body = [`${opening} for \`${decision.ref}\`:\n`, ...lines.map((line) => `- ${line}`)].join('\n');
    decision.notify({ kind: 'report', topic, body }, place);
  }
}
