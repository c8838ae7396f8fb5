import { type Command, Option } from 'commander';
import { formatOption } from '../options.ts';

export function addUsageCommand(program: Command): void {
  program
    .command('usage')
    .description('show tokens, turns and reported cost')
    .addOption(new Option('--by <group>', 'what a row is').choices(['item', 'repository', 'day']).default('item'))
    .option('--days <count>', 'UTC days, today included (default: 30)')
    .option('--work-item <ref>', 'only this work item')
    .addOption(formatOption('table', 'json'))
    .action(async (options, command) => (await import('./usage.ts')).showUsage(options, command));
}
