import { join } from 'node:path';
import { z } from 'zod';
import { addUsage, NO_USAGE, type Usage, usageSince } from '../../domain/usage.ts';
import { AgentFolder } from '../../sandbox/agent-files.ts';
import { STATUS_FILE } from '../hooks/script.ts';
import { readNewRecords, transcriptFolder } from '../transcript.ts';
import type { Metering } from '../types.ts';

/** Each has a cursor in the stored meter. */
const MOST_TRANSCRIPTS = 2000;

const tokens = z.number().min(0).catch(0);

const recordSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('cost-state'), totalCostUSD: z.number() }),
  z.object({
    type: z.literal('assistant'),
    timestamp: z.string(),
    message: z.object({
      id: z.string().max(200),
      usage: z.object({
        input_tokens: tokens,
        output_tokens: tokens,
        cache_read_input_tokens: tokens,
        cache_creation_input_tokens: tokens,
      }),
    }),
  }),
]);

const statusSchema = z.object({ transcript_path: z.string(), cost: z.object({ total_cost_usd: z.number() }) });

/**
 * Tokens come from the transcripts, subagents' included. Cost is a running total, given live to the status line and
 * saved in the transcript at a clean exit. A resumed run goes on from the saved figure, whatever came after it.
 */
export async function readClaudeUsage({ meter, epoch, runFolder, home, since }: Metering): Promise<Usage> {
  let usage = NO_USAGE;
  const raiseCostTo = (total: number): void => {
    // A conversation that we took over has spent money that was not spent on our watch.
    const isOurs = meter.files[meter.transcript]?.lastId !== undefined;
    if (isOurs && total > meter.cost) usage = addUsage(usage, { costUsd: total - meter.cost });
    meter.cost = Math.max(meter.cost, total);
  };

  const folder = transcriptFolder(home, meter.transcript);
  const subagents = folder.filesUnder(join(meter.transcript.replace(/\.jsonl$/, ''), 'subagents'));
  for (const path of [meter.transcript, ...subagents.filter((name) => name.endsWith('.jsonl'))]) {
    if (!meter.files[path] && Object.keys(meter.files).length >= MOST_TRANSCRIPTS) continue;
    meter.files[path] ??= { offset: 0, last: NO_USAGE };
    const cursor = meter.files[path];
    for await (const line of readNewRecords(folder, path, cursor, /"usage"|"cost-state"/)) {
      const record = recordSchema.safeParse(line).data;
      if (record?.type === 'cost-state') {
        raiseCostTo(record.totalCostUSD);
        meter.savedCost = record.totalCostUSD;
      } else if (record && Date.parse(record.timestamp) >= since) {
        const { id, usage: reported } = record.message;
        const now = addUsage(NO_USAGE, {
          inputTokens: reported.input_tokens,
          outputTokens: reported.output_tokens,
          cacheReadTokens: reported.cache_read_input_tokens,
          cacheWriteTokens: reported.cache_creation_input_tokens,
        });
        // One answer is written as a record for each of its blocks, each with the usage so far.
        usage = addUsage(usage, usageSince(id === cursor.lastId ? cursor.last : NO_USAGE, now));
        Object.assign(cursor, { lastId: id, last: now });
      }
    }
  }

  if (meter.epoch !== epoch) Object.assign(meter, { epoch, cost: meter.savedCost });
  const status = statusSchema.safeParse(new AgentFolder(runFolder).readJson(STATUS_FILE)).data;
  // The status line may speak before the transcript is flushed; it is read again then.
  if (status?.transcript_path === meter.transcript && meter.files[meter.transcript]?.lastId)
    raiseCostTo(status.cost.total_cost_usd);
  return usage;
}
