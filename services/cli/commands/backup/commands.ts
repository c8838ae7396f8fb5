import type { Command } from 'commander';

export function addBackupCommands(program: Command): void {
  program
    .command('backup')
    .description("save the running installation's data, in a file that only you can read")
    .argument('<file>', 'a new file, or an earlier backup to replace')
    .action(async (file, _, command) => (await import('./actions.ts')).backup(file, command));
  program
    .command('restore')
    .description("put a backup's data back; agents keep running, and are told nothing twice")
    .argument('<file>', 'what `the-loop backup` wrote')
    .option('--force', 'restore it even if it seems to be of another installation')
    .action(async (file, options, command) => (await import('./actions.ts')).restore(file, options, command));
}
