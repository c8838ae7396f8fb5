import type { CommentLink, Origin } from '../domain/work-item.ts';
import { catalogue, type EventName } from './catalogue/catalogue.ts';
import type { Level, LogLine } from './log-line.ts';

type Value = string | number | boolean | readonly string[] | undefined;

/** The fields that any line may have. */
export interface Trace {
  source?: string;
  level?: Level;
  work_item?: string;
  gh_event?: string;
  delivery_id?: string;
  comment_id?: string;
  comment_url?: string;
  message_id?: string;
}

export type FieldsOf<Name extends EventName> = Trace & {
  [Field in (typeof catalogue)[Name]['fields'][number]]?: Value;
};

export interface AuditEvent {
  event: EventName;
  fields: Trace;
}

export function auditEvent<Name extends EventName>(event: Name, fields: FieldsOf<Name>): AuditEvent {
  return { event, fields };
}

/** The fields by which one event or message is followed through the log. */
export function traceFields({ id, origin, comment }: { id?: string; origin?: Origin; comment?: CommentLink }): Trace {
  return {
    source: origin?.source,
    gh_event: origin?.event,
    delivery_id: origin?.deliveryId,
    comment_id: comment?.nodeId,
    comment_url: comment?.url,
    message_id: id,
  };
}

export function toLogLine({ event, fields: { source, level, ...fields } }: AuditEvent): LogLine {
  return {
    ts: new Date().toISOString(),
    source: source ?? 'service',
    event,
    level: level ?? catalogue[event].level,
    pid: process.pid,
    ...fields,
  };
}
