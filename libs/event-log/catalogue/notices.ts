import { eventType } from './event-type.ts';

export const noticeEvents = {
  'session.announced': eventType('info', 'The attach command was posted.', 'tmux_target', 'url'),
  'session.announce_failed': eventType(
    'warning',
    'The attach command was not posted.',
    'tmux_target',
    'error',
    'will_retry',
  ),
  'poll.giveup_reported': eventType('info', 'A give-up notice was posted.', 'attempts', 'url'),
  'poll.giveup_report_failed': eventType('error', 'A give-up notice was not posted.', 'error', 'will_retry'),
  'notice.posted': eventType('info', "Another notice, or an agent's comment, was posted.", 'kind', 'url'),
  'notice.failed': eventType('warning', 'Such a comment was not posted.', 'kind', 'error', 'will_retry'),
  'reaction.added': eventType('debug', 'A reaction was added.', 'state', 'content', 'target'),
  'reaction.failed': eventType('debug', 'A reaction was not added.', 'state', 'content', 'error'),
  'reaction.shed': eventType('info', 'Waiting reactions were discarded to spare the rate limit.', 'count', 'reason'),
  'alert.posted': eventType('info', 'The chat webhook was told.', 'kind'),
  'alert.failed': eventType('warning', 'The chat webhook was not told.', 'kind', 'error', 'will_retry'),
};
