import { isAuthorized } from '../../../libs/domain/authorization.ts';
import type { LabelEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Decision } from './decision.ts';
import { isEarlier, isSameLabel } from './ordering.ts';
import { beginSession } from './session-changes.ts';
import { startsByItself } from './spawn-policy.ts';

/** The label only permits a start. Taking it off leaves a running session alone. */
export function onLabel(decision: Decision, event: LabelEvent): void {
  const { record, routing } = decision;
  const { actor, at, present } = event;
  const dropped = { action: event.origin.action, actor: actor?.login };
  if (!isSameLabel(event.label, routing.autoExecuteLabel)) {
    decision.log('routing.dropped', { ...dropped, level: 'debug', reason: 'other-label' });
    return;
  }
  if (!event.delivers && record.label && isEarlier(at, record.label.at)) {
    decision.log('dispatch.dropped', { reason: 'stale' });
    return;
  }
  // The webhook and the poller may both report one change.
  const isNews = event.delivers || record.label?.present !== present || isEarlier(record.label.at, at);
  if (!event.delivers) record.label = { present, at };
  const labelled = { ...event, ticket: { ...event.ticket, labels: [event.label] } };

  if (!present || !isNews || decision.openSession) {
    decision.log('routing.label_changed', { present, actor: actor?.login });
  } else if (!isAuthorized(actor, routing.authorizedUsers)) {
    decision.log('routing.dropped', { ...dropped, reason: 'unauthorized-actor' });
  } else if (startsByItself(decision, labelled, 'label')) {
    record.control = { command: 'start', source: 'label', actor: actor.login, at };
    beginSession(decision, labelled);
  } else {
    decision.log('dispatch.dropped', {
      reason: routing.spawnOnUnmatched === 'never' ? 'spawn-policy' : 'awaiting-start',
    });
  }
}
