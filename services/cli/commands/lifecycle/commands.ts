import { type Command, Option } from 'commander';
import { formatOption } from '../options.ts';

export function addLifecycleCommands(program: Command): void {
  program
    .command('start')
    .description('run every service on this machine, and return once they are ready')
    .option('--foreground', 'stay, and log to standard output')
    .addOption(new Option('--no-intake').hideHelp())
    .action(async ({ foreground, intake }, command) =>
      foreground
        ? (await import('../../daemon/run-daemon.ts')).runDaemon(command, intake ? 'as-configured' : 'off')
        : (await import('./actions.ts')).start(command),
    );
  program
    .command('stop')
    .description('stop the services; agents keep running')
    .action(async (_options, command) => (await import('./actions.ts')).stop(command));
  program
    .command('restart')
    .description('stop, then start')
    .action(async (_options, command) => (await import('./actions.ts')).restart(command));
  program
    .command('status')
    .description('show whether each service runs; exits 1 unless all do')
    .addOption(formatOption('text', 'json'))
    .action(async (options, command) => (await import('./actions.ts')).showStatus(options, command));
}

export function addTokenCommands(program: Command): void {
  const token = program.command('token').description('see or replace the admin token');
  token
    .command('show')
    .description('print the admin token, to sign in to the console')
    .option('--metrics', 'print the token that reads /metrics and nothing else')
    .action(async (options, command) => (await import('./actions.ts')).showToken(options, command));
  token
    .command('rotate')
    .description('replace the admin token and sign every browser out')
    .action(async (_options, command) => (await import('./actions.ts')).rotateToken(command));
}

export function addPollCommand(program: Command): void {
  program
    .command('poll')
    .description('poll the watched repositories now, on every platform in use')
    .requiredOption('--once', 'run one cycle and exit; `the-loop start` polls continuously')
    .option('--replay-starts', 'after Redis has lost its data, run the start commands from before')
    .action(async (options, command) => (await import('./poll.ts')).pollOnce(options, command));
}
