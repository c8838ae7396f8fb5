import { readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { Signals } from '../../domain/session-state.ts';
import { messageIdsIn } from '../../text/marker.ts';
import type { HookNews } from '../types.ts';
import { SPOOL_FOLDER } from './script.ts';

/** An agent's word for an error, such as `authentication_failed`. It is posted, so no free text passes. */
export const errorKindSchema = z
  .string()
  .regex(/^[a-z\d_]{1,60}$/)
  .catch('unknown');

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

type HookRecord = z.infer<typeof payloadSchema> & { at: number };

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

/** Applies the records that wait in a run's spool, oldest first. */
export async function readHooks(runFolder: string, before: Signals | undefined): Promise<HookNews> {
  const folder = join(runFolder, SPOOL_FOLDER);
  const names = await readdir(folder).catch(() => []);
  const paths = names.filter((name) => name.endsWith('.json')).map((name) => join(folder, name));
  const files: { path: string; at: number; record: HookRecord | undefined }[] = [];
  for (const path of paths) {
    const [{ mtimeMs: at }, text] = await Promise.all([stat(path), readFile(path, 'utf8')]);
    files.push({ path, at, record: parseHookRecord(text, at) });
  }
  // File times are coarse. Within one tick, a turn is likelier to end than to begin.
  const isEnd = ({ record }: (typeof files)[number]): number =>
    Number(record?.hook_event_name.startsWith('Stop') ?? false);
  files.sort((first, second) => first.at - second.at || isEnd(first) - isEnd(second));
  return {
    signals: files.flatMap(({ record }) => record ?? []).reduce(applyHookRecord, before),
    // Oldest first, so that what a crash leaves is the latest news, and harmless to read again.
    async discard(): Promise<void> {
      for (const { path } of files) await rm(path, { force: true });
    },
  };
}
