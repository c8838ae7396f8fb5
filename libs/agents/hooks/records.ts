import { basename, join } from 'node:path';
import { z } from 'zod';
import type { Signals } from '../../domain/session-state.ts';
import { AgentFolder } from '../../sandbox/agent-files.ts';
import { messageIdsIn } from '../../text/marker.ts';
import type { HookNews, Mask } from '../types.ts';
import { withNews } from './news.ts';
import { withOwnPost } from './own-posts.ts';
import { SPOOL_FOLDER } from './script.ts';

/** An agent's word for an error, such as `authentication_failed`. It is posted, so no free text passes. */
export const errorKindSchema = z
  .string()
  .regex(/^[a-z\d_]{1,60}$/)
  .catch('unknown');

const optionalText = z.string().optional().catch(undefined);
/** It is stored. */
const optionalPath = z.string().max(4096).optional().catch(undefined);

const payloadSchema = z.object({
  hook_event_name: z.string(),
  session_id: z
    .string()
    .regex(/^[A-Za-z\d][\w.-]{0,127}$/)
    .optional()
    .catch(undefined),
  transcript_path: optionalPath,
  cwd: optionalPath,
  agent_id: optionalText,
  source: optionalText,
  prompt: optionalText,
  notification_type: optionalText,
  tool_input: z.object({ command: z.string() }).catch({ command: '' }),
  tool_response: z.union([z.string(), z.object({ stdout: z.string() }).transform(({ stdout }) => stdout)]).catch(''),
  error: errorKindSchema,
  background_tasks: z.array(z.unknown()).catch([]),
  session_crons: z.array(z.unknown()).catch([]),
});

type HookRecord = z.infer<typeof payloadSchema> & { at: number };

const REMEMBERED_RECEIPTS = 10;
/** What is beyond this waits for the next pass. */
const MOST_BYTES_A_PASS = 32 * 2 ** 20;

export function parseHookRecord(payload: unknown, at: number): HookRecord | undefined {
  const { data } = payloadSchema.safeParse(payload);
  return data && { ...data, at };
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
    signals.cwd = record.cwd ?? signals.cwd;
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
    case 'PostToolUse': {
      const ownPosts = withOwnPost(signals.ownPosts, record.tool_input.command, record.tool_response);
      return { ...signals, turn: 'running', limitedAt: undefined, ownPosts };
    }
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
export async function readHooks(runFolder: string, before: Signals | undefined, mask: Mask): Promise<HookNews> {
  const run = new AgentFolder(runFolder);
  const waiting = run
    .list(SPOOL_FOLDER)
    .filter((name) => name.endsWith('.json'))
    .map((name) => join(SPOOL_FOLDER, name))
    .map((path) => ({ path, stats: run.stat(path) }))
    // A time to come would make every later record look old.
    .map(({ path, stats }) => ({ path, size: stats?.size ?? 0, at: Math.min(stats?.mtimeMs ?? 0, Date.now() + 1) }))
    .sort((first, second) => first.at - second.at);
  const files: { path: string; at: number; payload: unknown; record: HookRecord | undefined }[] = [];
  let room = MOST_BYTES_A_PASS;
  for (const { path, size, at } of waiting) {
    if (room <= 0) break;
    room -= size;
    const payload = run.readJson(path);
    files.push({ path, at, payload, record: parseHookRecord(payload, at) });
  }
  // File times are coarse. Within one tick, a turn is likelier to end than to begin.
  const isEnd = ({ record }: (typeof files)[number]): number =>
    Number(record?.hook_event_name.startsWith('Stop') ?? false);
  files.sort((first, second) => first.at - second.at || isEnd(first) - isEnd(second));
  return {
    signals: files.reduce(
      (signals, { path, record, ...file }) =>
        record ? withNews(applyHookRecord(signals, record), { ...file, name: basename(path) }, mask) : signals,
      before,
    ),
    // Oldest first, so that what a crash leaves is the latest news, and harmless to read again.
    async discard(): Promise<void> {
      for (const { path } of files) run.remove(path);
    },
  };
}
