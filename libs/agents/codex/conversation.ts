import { z } from 'zod';
import type { TranscriptEntry } from '../../domain/agent-work.ts';
import { callEntry, contentSchema } from '../conversation.ts';
import { parseJsonLine } from '../transcript.ts';

/** Codex adds these itself, in the user's name. */
const CONTEXT = /^(<(environment_context|user_instructions|recommended_plugins)>|# AGENTS\.md instructions)/;

const recordSchema = z.object({
  type: z.literal('response_item'),
  timestamp: z.string().optional(),
  payload: z.discriminatedUnion('type', [
    z.object({ type: z.literal('message'), role: z.enum(['user', 'assistant']), content: contentSchema }),
    z.object({ type: z.literal('function_call'), name: z.string(), arguments: z.string(), call_id: z.string() }),
    z.object({ type: z.literal('custom_tool_call'), name: z.string(), input: z.string(), call_id: z.string() }),
    z.object({
      type: z.enum(['function_call_output', 'custom_tool_call_output']),
      call_id: z.string(),
      output: contentSchema.catch(''),
    }),
  ]),
});

export function codexEntries(line: unknown): TranscriptEntry[] {
  const { timestamp: at, payload } = recordSchema.safeParse(line).data ?? {};
  if (!payload) return [];
  switch (payload.type) {
    case 'message':
      if (payload.role === 'assistant') return [{ kind: 'answer', at, text: payload.content }];
      return CONTEXT.test(payload.content) ? [] : [{ kind: 'prompt', at, text: payload.content }];
    case 'function_call': {
      const [input = payload.arguments] = parseJsonLine(payload.arguments);
      return [{ ...callEntry(payload.name, input, payload.call_id), at }];
    }
    case 'custom_tool_call':
      return [{ ...callEntry(payload.name, payload.input, payload.call_id), at }];
    default:
      return [{ kind: 'result', at, callId: payload.call_id, text: payload.output }];
  }
}
