import { z } from 'zod';
import type { TranscriptEntry } from '../../domain/agent-work.ts';
import { callEntry, contentSchema } from '../conversation.ts';

const blockSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.literal('tool_use'), id: z.string(), name: z.string(), input: z.unknown() }),
  z.object({
    type: z.literal('tool_result'),
    tool_use_id: z.string(),
    content: contentSchema.catch(''),
    is_error: z.boolean().optional(),
  }),
]);

const timestamp = z.string().optional();
const recordSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.enum(['user', 'assistant']),
    timestamp,
    isMeta: z.boolean().optional(),
    isSidechain: z.boolean().optional(),
    isCompactSummary: z.boolean().optional(),
    message: z.object({ content: z.union([z.string(), z.array(z.unknown())]) }),
  }),
  // What reaches it during a turn: through our hook, or typed.
  z.object({
    type: z.literal('attachment'),
    timestamp,
    attachment: z.union([
      z
        .object({ type: z.literal('hook_additional_context'), content: z.array(z.string()) })
        .transform(({ content }) => content.join('\n')),
      z.object({ type: z.literal('queued_command'), prompt: contentSchema }).transform(({ prompt }) => prompt),
    ]),
  }),
]);

export function claudeEntries(line: unknown): TranscriptEntry[] {
  const record = recordSchema.safeParse(line).data;
  if (!record) return [];
  const at = record.timestamp;
  if (record.type === 'attachment') return [{ kind: 'prompt', at, text: record.attachment }];
  if (record.isMeta || record.isSidechain) return [];
  if (record.isCompactSummary) return [{ kind: 'note', at, text: 'The conversation so far was compacted.' }];
  const { content } = record.message;
  const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
  return blocks.flatMap((each): TranscriptEntry[] => {
    const block = blockSchema.safeParse(each).data;
    if (!block) return [];
    if (block.type === 'tool_use') return [{ ...callEntry(block.name, block.input, block.id), at }];
    if (block.type === 'text') return [{ kind: record.type === 'user' ? 'prompt' : 'answer', at, text: block.text }];
    return [{ kind: 'result', at, callId: block.tool_use_id, text: block.content, isError: block.is_error }];
  });
}
