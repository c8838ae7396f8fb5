import { noticeEvents } from './notices.ts';
import { operationEvents } from './operations.ts';
import { pollingEvents } from './polling.ts';
import { processEvents } from './process.ts';
import { routingEvents } from './routing.ts';
import { sessionEvents } from './sessions.ts';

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
