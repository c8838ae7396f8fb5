import type { Command } from 'commander';
import { formatOption } from '../options.ts';

export function addLifecycleCommands(program: Command): void {
  program
    .command('start')
    .description('run every service on this host, and return once they are ready')
    .option('--foreground', 'stay, and log to standard output')
    .action(async ({ foreground }, command) =>
      foreground
        ? (await import('../../daemon/run-daemon.ts')).runDaemon(command)
        : (await import('./start.ts')).start(command),
    );
  program
    .command('stop')
    .description('stop the services; agents keep running')
    .action(async (_options, command) => (await import('./stop.ts')).stop(command));
  program
    .command('restart')
    .description('stop, then start')
    .action(async (_options, command) => (await import('./start.ts')).restart(command));
  program
    .command('status')
    .description('show whether each service runs; exits 1 unless all do')
    .addOption(formatOption('text', 'json'))
    .action(async (options, command) => (await import('./status.ts')).showStatus(options, command));
}
