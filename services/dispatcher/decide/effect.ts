import type { OperatorResult } from '../../../libs/domain/inbox/operator-events.ts';
import type { ProcessTask } from '../../../libs/domain/inspection.ts';
import type { Lookup } from '../../../libs/domain/lookup.ts';
import type { Briefing, Message } from '../../../libs/domain/message.ts';
import type { Alert, Notice, Reaction } from '../../../libs/domain/notice.ts';
import type { ProcessResult } from '../../../libs/domain/process/requests.ts';
import type { LabelChange } from '../../../libs/domain/process/state.ts';
import type { Usage } from '../../../libs/domain/usage.ts';
import type { AuditEvent } from '../../../libs/event-log/audit-event.ts';

/** What a decision asks for. All of it commits with the record, or none of it does. */
export type Effect =
  | { type: 'message'; runner: string; message: Message }
  /** The wanted session changed: its runner should look again. */
  | { type: 'reconcile'; runner: string }
  | { type: 'briefing'; briefing: Briefing }
  | { type: 'lookup'; lookup: Lookup }
  | { type: 'notice'; notice: Notice }
  | { type: 'reaction'; reaction: Reaction }
  | { type: 'alert'; alert: Alert }
  | { type: 'link'; pullId: string; linked: boolean }
  | { type: 'reply'; requestId: string; result: OperatorResult | ProcessResult }
  | { type: 'label'; change: LabelChange }
  | { type: 'task'; runner: string; task: ProcessTask }
  | { type: 'usage'; day: string; ref: string; usage: Usage }
  | { type: 'audit'; event: AuditEvent };
