import type { Command } from 'commander';
import { deliveryViewSchema } from '../../../../libs/api/diagnosis.ts';
import { connectApi } from '../../api-client.ts';
import { printJson, printTable } from '../../output/print.ts';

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
