import type { Command } from 'commander';
import { formatOption } from '../options.ts';

const WHICH = 'its id, or its work item if that has just one';

export function addCheckoutsCommands(program: Command): void {
  const checkouts = program.command('checkouts').description('see and recover the removed checkouts of this machine');
  checkouts
    .command('list')
    .description('list the checkouts that are set aside on this machine')
    .addOption(formatOption('table', 'json'))
    .action(async ({ format }, command) => (await import('./actions.ts')).list(format, command));
  checkouts
    .command('recover')
    .description("move one back to its place, where the work item's next start finds it")
    .argument('<which>', WHICH)
    .option('--to <folder>', 'a new folder to move it to instead')
    .action(async (which, { to }, command) => (await import('./actions.ts')).recoverOne(which, to, command));
  checkouts
    .command('discard')
    .description('delete one for good, unsaved work included')
    .argument('<which>', WHICH)
    .action(async (which, _, command) => (await import('./actions.ts')).discardOne(which, command));
}
