import { eventType } from './event-type.ts';

export const pollingEvents = {
  'poll.cycle': eventType('debug', 'A poll found something, or failed.', 'repositories', 'events', 'errors'),
  'poll.received': eventType('debug', 'A polled event was accepted.', 'action'),
  'poll.provider_error': eventType('error', 'A repository could not be polled.', 'repository', 'error', 'will_retry'),
  'poll.recovered': eventType('info', 'It can be polled again.', 'repository'),
  'poll.item_error': eventType('warning', 'An issue or pull request could not be read.', 'error', 'will_retry'),
  'poll.start_skipped': eventType('warning', 'An old start may have run already, so it was left alone.', 'reason'),
  'poll.rearmed': eventType('info', 'Another version sends given-up messages again.', 'comments', 'version'),
  'routing.linkage_dropped': eventType(
    'info',
    'A pull request names an issue that is not there, or nobody vouches for it.',
    'issue',
    'reason',
  ),
  'session.pr_closed': eventType('info', 'A linked pull request ended; the session goes on.', 'pull_request', 'merged'),
  'ci.failed': eventType('info', 'The agent is told of failed checks.', 'pull_request', 'checks', 'round'),
  'ci.conflict': eventType('info', 'The agent is told of a merge conflict.', 'pull_request'),
  'ci.escalated': eventType('warning', 'Checks kept failing, so a person was asked.', 'pull_request', 'rounds'),
};
