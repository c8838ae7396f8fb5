import type { Config } from '../../../libs/config/schema.ts';
import { isAuthorized } from '../../../libs/domain/authorization.ts';
import type { TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import { workItemId } from '../../../libs/domain/work-item.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';
import { isSelfAuthored } from '../../../libs/text/marker.ts';
import { addressTo } from './address-to.ts';
import { findSession } from './find-session.ts';

/** Queues an event in its work item's inbox, or in its pull request's lane if GitHub must be asked first. */
export async function enqueue(context: ServiceContext, transaction: Transaction, event: TicketEvent): Promise<void> {
  const { store, lanes } = context;
  const { routing } = context.config();
  const id = workItemId(event.item);
  if (event.item.kind === 'issue' || willBeDropped(routing, event)) return lanes.inbox.append(transaction, id, event);

  const isPlainComment = event.type === 'comment' && !event.reviewId && !mayStart(routing, event);
  // The short way keeps the comment's place among those written on the issue.
  const record = isPlainComment && (await lanes.pulls.length(id)) === 0 && (await findSession(store, event.item));
  if (record) lanes.inbox.append(transaction, workItemId(record.item), addressTo(record, event));
  else lanes.pulls.append(transaction, id, event);
}

/** Errs towards yes: the dispatcher decides. */
export function mayStart({ control }: Config['routing'], event: TicketEvent): boolean {
  if (event.type !== 'comment') return event.type === 'label';
  const body = event.body.toLowerCase();
  const isInBody = (keyword: string): boolean =>
    keyword
      .toLowerCase()
      .split(/\s+/)
      .every((word) => body.includes(word));
  return [control.keywords.start, control.keywords.do].filter(Boolean).some(isInBody);
}

/** A stranger's comment must not spend our requests. */
export function willBeDropped(routing: Config['routing'], event: TicketEvent): boolean {
  if (event.type === 'label') return event.label.toLowerCase() !== routing.autoExecuteLabel.toLowerCase();
  return (
    event.type === 'comment' && (isSelfAuthored(event.body) || !isAuthorized(event.actor, routing.authorizedUsers))
  );
}
