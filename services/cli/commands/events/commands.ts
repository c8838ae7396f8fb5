import { type Command, Option } from 'commander';
import { formatOption, repeatable } from '../options.ts';

export function addEventsCommand(program: Command): void {
  program
    .command('events')
    .description('read the event log')
    .option('--type <glob>', 'only these event types; repeatable', repeatable)
    .option('--work-item <ref>', 'only this work item')
    .option('--delivery-id <id>', 'only this delivery')
    .option('--source <source>', 'only this source, such as gh-webhook or poll')
    .addOption(new Option('--level <level>', 'this level and above').choices(['debug', 'info', 'warning', 'error']))
    .option('--since <time>', 'an ISO time, or an age such as 30s, 15m, 2h or 1d')
    .option('--limit <count>', 'the last so many; 0 for all', '50')
    .option('--file <path>', 'read this log directly, with no service')
    .option('--follow', 'go on printing new events')
    .option('--types', 'list the event types')
    .addOption(formatOption('table', 'json', 'jsonl'))
    .action(async (options, command) => (await import('./events.ts')).showEvents(options, command));
}
