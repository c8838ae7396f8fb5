import type { OperatorEvent } from '../../../../libs/domain/inbox/operator-events.ts';
import type { Origin } from '../../../../libs/domain/work-item.ts';
import type { Decision } from '../decision.ts';
import type { Trigger } from '../session-changes.ts';

export function originOf({ requestId, action }: OperatorEvent): Origin {
  return { source: 'sessions', deliveryId: `cli-${action.verb}-${requestId}` };
}

/** The id under which the runner or the notifier answers in its turn. */
export function followUpOf({ requestId }: OperatorEvent): string {
  return `${requestId}:done`;
}

/** An operator's word stands in for the label. */
export function triggerOf({ record, routing }: Decision, event: OperatorEvent): Trigger {
  const ticket = event.found?.ticket ?? { body: '', open: record.state?.open ?? true };
  return {
    item: record.item,
    ticket: { ...ticket, labels: [routing.autoExecuteLabel] },
    origin: originOf(event),
    at: event.at,
  };
}
