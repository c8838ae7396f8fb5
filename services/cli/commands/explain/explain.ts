import type { Command } from 'commander';
import { explanationSchema } from '../../../../libs/api/diagnosis.ts';
import { connectApi } from '../../api-client.ts';
import { printJson, printLine } from '../../output/print.ts';

export async function explain(target: string, format: string, command: Command): Promise<void> {
  const explanation = await connectApi(command).get('/explain', { target }, explanationSchema);
  if (format === 'json') return printJson(explanation);
  const { workItem, comment, steps, summary, next } = explanation;
  printLine(comment ? `${comment} on ${workItem}` : workItem);
  for (const { at, text } of steps) printLine(`  ${at.replace(/\.\d+/, '')}  ${text}`);
  printLine(`Now: ${summary}`);
  for (const advice of next) printLine(`Next: ${advice}`);
}
