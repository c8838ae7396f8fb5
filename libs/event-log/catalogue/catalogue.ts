import { processEvents } from './process.ts';
import { operationEvents, sessionEvents } from './sessions.ts';
import { noticeEvents, pollingEvents, routingEvents } from './tickets.ts';

/** Every event type. One that is not described here cannot be logged. */
export const catalogue = {
  ...routingEvents,
  ...sessionEvents,
  ...noticeEvents,
  ...pollingEvents,
  ...operationEvents,
  ...processEvents,
};

export type EventName = keyof typeof catalogue;
