import type { Command } from 'commander';
import { formatOption } from '../options.ts';

const VERBS = {
  retry: 'send given-up messages again, labelled late, and queue set-aside ones again',
  release: 'let waiting messages, and those before them, past a pause or a backoff',
  drop: 'discard waiting, given-up or set-aside messages',
};

export function addDeliveriesCommands(program: Command): void {
  const deliveries = program.command('deliveries').description('see and mend messages that have not arrived');
  deliveries
    .command('list')
    .description('list waiting, given-up and set-aside messages')
    .option('--work-item <ref>', 'only this work item')
    .addOption(formatOption('table', 'json'))
    .action(async (options, command) => (await import('./list.ts')).listDeliveries(options, command));
  for (const [verb, description] of Object.entries(VERBS)) {
    deliveries
      .command(verb)
      .description(description)
      .argument('[id...]', 'as `deliveries list` shows them')
      .option('--work-item <ref>', "without ids: all of this work item's")
      .action(async (ids, { workItem: ref }, command) =>
        (await import('../sessions/act.ts')).act(command, `/deliveries/${verb}`, { ids, ref }),
      );
  }
}
