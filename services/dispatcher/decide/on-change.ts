import { isAuthorized, isEarlier, isSameLabel } from '../../../libs/domain/hearing.ts';
import type { LabelEvent, StateEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { Decision } from './decision.ts';
import { startsByItself } from './ordering.ts';
import { notePull } from './progress/follow.ts';
import { beginSession, closeSession } from './session-changes.ts';
import { mentionsUs, startWithoutComment } from './triggers.ts';

/** The label only permits a start. Taking it off leaves a running session alone. */
export function onLabel(decision: Decision, event: LabelEvent): void {
  const { record, settings } = decision;
  const { actor, at, present } = event;
  const dropped = { action: event.origin.action, actor: actor?.login };
  if (!isSameLabel(event.label, settings.autoExecuteLabel)) {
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
  } else if (!isAuthorized(actor, settings.authorizedUsers)) {
    decision.log('routing.dropped', { ...dropped, reason: 'unauthorized-actor' });
  } else if (startsByItself(decision, labelled, 'label')) {
    record.control = { command: 'start', source: 'label', actor: actor.login, at };
    beginSession(decision, labelled);
  } else {
    decision.log('dispatch.dropped', {
      reason: settings.spawnOnUnmatched === 'never' ? 'spawn-policy' : 'awaiting-start',
    });
  }
}

/** A close counts whoever made it, as the platform has already decided who may. */
export function onState(decision: Decision, event: StateEvent): void {
  const { record, openSession: session } = decision;
  const { change, origin } = event;
  // A removal bears no time of the platform's, and nothing can have followed it.
  const isRemoval = origin.action === 'deleted' || origin.action === 'transferred';
  const at = isRemoval ? Math.max(event.at, session?.requestedAt ?? 0, record.state?.at ?? 0) : event.at;
  const open = change === 'opened' || change === 'reopened';
  if (event.delivers) {
    notePull(decision, event.item, { end: change === 'merged' || change === 'closed' ? change : undefined });
    // An issue may have several pull requests, and only its own close ends its session.
    if (!open) decision.log('session.pr_closed', { pull_request: formatRef(event.item), merged: change === 'merged' });
    return;
  }
  const closesEarlierRun = !open && session !== undefined && isEarlier(at, session.requestedAt);
  if (closesEarlierRun || (record.state && (change === 'opened' || isEarlier(at, record.state.at)))) {
    decision.log('dispatch.dropped', { reason: 'stale' });
    return;
  }
  if (change !== 'opened') record.state = { open, at };

  if (session && !open) {
    const merged = change === 'merged';
    const reason = record.item.kind === 'issue' ? 'issue-closed' : merged ? 'pr-merged' : 'pr-closed';
    decision.log('session.autoclosed', { reason, merged });
    closeSession(decision, session, { reason });
    return;
  }
  decision.log('routing.state_changed', { state: change, actor: event.actor?.login });
  if (!open || !isAuthorized(event.actor, decision.settings.authorizedUsers)) return;
  if (startsByItself(decision, event, 'activity')) beginSession(decision, event);
  else if (change === 'opened' && decision.settings.triggers.mention && mentionsUs(decision, event.ticket.body))
    startWithoutComment(decision, event, 'mention');
}
