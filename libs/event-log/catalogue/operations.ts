import { eventType } from './event-type.ts';

export const operationEvents = {
  'service.started': eventType('info', 'A service started.', 'service', 'version'),
  'service.stopped': eventType('info', 'A service stopped in good order.', 'service'),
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
