import { z } from 'zod';
import { addUsage, NO_USAGE, type Usage, usageSince } from '../../domain/usage.ts';
import { readNewRecords, transcriptFolder } from '../transcript.ts';
import type { Metering } from '../types.ts';

const tokens = z.number().min(0).catch(0);

const recordSchema = z.object({
  timestamp: z.string(),
  payload: z.object({
    type: z.literal('token_count'),
    info: z.object({
      total_token_usage: z.object({
        input_tokens: tokens,
        cached_input_tokens: tokens,
        cache_write_input_tokens: tokens,
        output_tokens: tokens,
      }),
    }),
  }),
});

/** The transcript holds running totals, which go on across a resume. Codex reports no cost. */
export async function readCodexUsage({ meter, home, since }: Metering): Promise<Usage> {
  let usage = NO_USAGE;
  const cursor = meter.files[meter.transcript] ?? { offset: 0, last: NO_USAGE };
  meter.files[meter.transcript] = cursor;
  const folder = transcriptFolder(home, meter.transcript);
  for await (const line of readNewRecords(folder, meter.transcript, cursor, /"token_count"/)) {
    const record = recordSchema.safeParse(line).data;
    if (!record) continue;
    const total = record.payload.info.total_token_usage;
    const now = addUsage(NO_USAGE, {
      inputTokens: Math.max(total.input_tokens - total.cached_input_tokens - total.cache_write_input_tokens, 0),
      outputTokens: total.output_tokens,
      cacheReadTokens: total.cached_input_tokens,
      cacheWriteTokens: total.cache_write_input_tokens,
    });
    if (Date.parse(record.timestamp) >= since) usage = addUsage(usage, usageSince(cursor.last, now));
    cursor.last = now;
  }
  return usage;
}
