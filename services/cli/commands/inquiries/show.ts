import type { Command } from 'commander';
import { deliveryViewSchema, explanationSchema } from '../../../../libs/api/diagnosis.ts';
import { type UsageFigures, usageQuerySchema, usageReportSchema } from '../../../../libs/api/usage.ts';
import { dollars, duration } from '../../../../libs/text/figures.ts';
import { connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { printJson, printLine, printTable } from '../../output/print.ts';

export async function listDeliveries(
  { workItem: ref, format }: { workItem?: string; format: string },
  command: Command,
): Promise<void> {
  const deliveries = await connectApi(command).get('/deliveries', { ref }, deliveryViewSchema.array());
  if (format === 'json') return printJson(deliveries);
  if (deliveries.length === 0) return console.log('No message is waiting or given up.');
  printTable([
    ['Id', 'Work item', 'State', 'Reason', 'Attempts', 'Message', 'Last error'],
    ...deliveries.map(({ id, workItem, state, reason, attempts, heading, excerpt, lastError }) => [
      ...[id, workItem || '-', state, reason, String(attempts)],
      [...(excerpt || heading)].slice(0, 50).join(''),
      lastError ?? '-',
    ]),
  ]);
}

export async function explain(target: string, format: string, command: Command): Promise<void> {
  const explanation = await connectApi(command).get('/explain', { target }, explanationSchema);
  if (format === 'json') return printJson(explanation);
  const { workItem, comment, steps, summary, next } = explanation;
  printLine(comment ? `${comment} on ${workItem}` : workItem);
  for (const { at, text } of steps) printLine(`  ${at.replace(/\.\d+/, '')}  ${text}`);
  printLine(`Now: ${summary}`);
  for (const advice of next) printLine(`Next: ${advice}`);
}

const HEADINGS = { item: 'Work item', repository: 'Repository', day: 'Day (UTC)', starter: 'Started by' };

export async function showUsage(
  { by, days, workItem: ref, format }: { by: string; days?: string; workItem?: string; format: string },
  command: Command,
): Promise<void> {
  const daysSchema = usageQuerySchema.shape.days;
  if (!daysSchema.safeParse(days).success)
    throw new CliError(2, `--days takes a whole number from 1 to ${daysSchema.unwrap().maxValue}, not "${days}"`);
  const report = await connectApi(command).get('/usage', { by, days, ref }, usageReportSchema);
  if (format === 'json') return printJson(report);
  const period = report.days === 1 ? 'today' : `in the last ${report.days} days`;
  const { started, opened, merged, secondsToFirstPull, costPerMergeUsd } = report.outcomes;
  if (report.rows.length + started + opened + merged === 0) return console.log(`No usage was recorded ${period}.`);
  printTable([
    [HEADINGS[report.by], 'Turns', 'Input', 'Output', 'Cache read', 'Cache write', 'Tokens', 'Reported cost'],
    ...report.rows.map((row) => [row.name, ...cells(row)]),
    [`Total ${period}`, ...cells(report.total)],
  ]);
  console.log();
  printTable([
    ['Sessions started', String(started)],
    ['Pull requests opened', String(opened)],
    ['Pull requests merged', String(merged)],
    ['Mean time to the first one', secondsToFirstPull === null ? '-' : duration(secondsToFirstPull)],
    ['Cost for each merged one', dollars(costPerMergeUsd)],
  ]);
}

function cells(figures: UsageFigures): string[] {
  const { turns, inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, tokens, costUsd } = figures;
  const counts = [turns, inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, tokens];
  return [...counts.map((count) => count.toLocaleString('en')), dollars(costUsd)];
}
