import { type Command, Option } from 'commander';
import { formatOption } from '../options.ts';

export function addSessionsCommands(program: Command): void {
  const sessions = program.command('sessions').description('see and steer sessions');
  sessions
    .command('list')
    .description('list sessions')
    .addOption(new Option('--status <status>', 'only these').choices(['active', 'paused', 'dead', 'closed']))
    .addOption(formatOption('table', 'json'))
    .action(async (options, command) => (await import('./list.ts')).listSessions(options, command));
}
