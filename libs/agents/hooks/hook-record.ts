import { z } from 'zod';
import type { Signals } from '../../domain/session-state.ts';
import { messageIdsIn } from '../../text/frame.ts';
import { errorKindSchema } from '../error-kind.ts';

const optionalText = z.string().optional().catch(undefined);

const payloadSchema = z.object({
  hook_event_name: z.string(),
  session_id: z
    .string()
    .regex(/^[A-Za-z\d][\w.-]{0,127}$/)
    .optional()
    .catch(undefined),
  transcript_path: optionalText,
  agent_id: optionalText,
  source: optionalText,
  prompt: optionalText,
  notification_type: optionalText,
  error: errorKindSchema,
  background_tasks: z.array(z.unknown()).catch([]),
  session_crons: z.array(z.unknown()).catch([]),
});

export type HookRecord = z.infer<typeof payloadSchema> & { at: number };

const REMEMBERED_RECEIPTS = 10;

export function parseHookRecord(text: string, at: number): HookRecord | undefined {
  try {
    return { ...payloadSchema.parse(JSON.parse(text)), at };
  } catch {
    return undefined;
  }
}

/** A record that is older than the last one applied can still add a receipt, but does not turn the clock back. */
export function applyHookRecord(before: Signals | undefined, record: HookRecord): Signals {
  const after = withRecord(before, record);
  return before && record.at < before.at ? { ...before, receipts: after.receipts } : after;
}

/** Claude Code and Codex share these events. */
function withRecord(before: Signals | undefined, record: HookRecord): Signals {
  const signals: Signals = { ...(before ?? { turn: 'none', receipts: [] }), at: record.at };
  if (!record.agent_id) {
    signals.conversationId = record.session_id ?? signals.conversationId;
    signals.transcript = record.transcript_path ?? signals.transcript;
  }
  switch (record.hook_event_name) {
    case 'SessionStart':
      // Compaction happens inside a turn.
      return record.source === 'clear' ? { ...signals, turn: 'ended' } : signals;
    case 'UserPromptSubmit': {
      const receipts = [...new Set([...signals.receipts, ...messageIdsIn(record.prompt ?? '')])];
      return { ...signals, turn: 'running', turnError: undefined, receipts: receipts.slice(-REMEMBERED_RECEIPTS) };
    }
    case 'PreToolUse':
    case 'PostToolUse':
      return { ...signals, turn: 'running', limitedAt: undefined };
    case 'PermissionRequest':
      return { ...signals, turn: 'dialog' };
    case 'Notification':
      return record.notification_type === 'idle_prompt' ? { ...signals, turn: 'ended' } : signals;
    case 'Stop': {
      const hasBackgroundWork = record.background_tasks.length + record.session_crons.length > 0;
      return { ...signals, turn: 'ended', limitedAt: undefined, turnError: undefined, hasBackgroundWork };
    }
    case 'Interrupt':
      return { ...signals, turn: 'ended' };
    case 'StopFailure':
      return record.error === 'rate_limit' || record.error === 'billing_error'
        ? { ...signals, turn: 'ended', limitedAt: record.at, turnError: undefined }
        : { ...signals, turn: 'ended', limitedAt: undefined, turnError: record.error };
    default:
      return signals;
  }
}
