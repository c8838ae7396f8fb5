import { eventType } from './event-type.ts';

export const operationEvents = {
  'service.started': eventType('info', 'A service started.', 'service', 'version'),
  'service.stopped': eventType('info', 'A service stopped in good order.', 'service'),
  'github.rate_limited': eventType('warning', 'All requests to GitHub are paused.', 'until', 'error'),
  'config.reloaded': eventType('info', 'An edit of the config file took effect.', 'detail', 'keys', 'needs_restart'),
  'config.reload_failed': eventType('error', 'An edit was refused, and the last good config stays in use.', 'error'),
  'token.rotated': eventType('info', 'The admin token was replaced, and every browser signed out.'),
  'runner.drained': eventType('info', 'An operator kept new sessions off a runner.', 'runner', 'actor'),
  'runner.undrained': eventType('info', 'An operator let a runner take new sessions again.', 'runner', 'actor'),
  'session.reset': eventType(
    'info',
    'An operator reset the work item.',
    'actor',
    'found',
    'removed',
    'was_live',
    'error',
  ),
};
