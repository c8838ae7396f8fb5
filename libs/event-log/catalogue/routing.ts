import { eventType } from './event-type.ts';

export const routingEvents = {
  'webhook.received': eventType('debug', 'A signed webhook was accepted.', 'action', 'verified'),
  'webhook.rejected': eventType('warning', 'A webhook had a wrong signature or payload.', 'reason', 'error', 'count'),
  'routing.dropped': eventType(
    'info',
    'An event was not for us, or its author is not obeyed.',
    'action',
    'reason',
    'actor',
  ),
  'routing.text_removed': eventType('warning', 'Hidden text or control characters were removed.', 'removed', 'actor'),
  'routing.label_changed': eventType('info', 'The opt-in label was added or removed.', 'present', 'actor'),
  'routing.state_changed': eventType('info', 'A ticket with no session was opened or closed.', 'state', 'actor'),
  'control.command': eventType('info', 'A command was applied.', 'command', 'command_source', 'actor', 'effect'),
  'control.rejected': eventType('warning', 'A command did nothing.', 'command', 'command_source', 'actor', 'reason'),
  'control.ambiguous': eventType('warning', 'A comment held two different commands.', 'actor', 'commands'),
  'dispatch.queued': eventType('info', "A message joined its session's outbox.", 'spawn', 'actor'),
  'dispatch.dropped': eventType('info', 'An event or message will not be delivered.', 'reason', 'error'),
  'dispatch.error': eventType('error', 'Deciding on an event failed; it was set aside.', 'error', 'will_retry'),
  'briefing.incomplete': eventType('warning', 'The thread could not be read for a briefing.', 'error'),
  'session.paused': eventType('info', 'Messages are now held.', 'harness'),
  'session.resumed': eventType('info', 'Held messages are released.', 'harness'),
  'session.autoclosed': eventType('info', 'The ticket closed, and so does its session.', 'reason', 'merged'),
  'poll.comment_failed': eventType(
    'error',
    'A message was given up, whichever way it came in.',
    'attempts',
    'actor',
    'error',
  ),
};
