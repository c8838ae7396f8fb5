import type { Command } from 'commander';

export function addPollCommand(program: Command): void {
  program
    .command('poll')
    .description('poll GitHub now')
    .requiredOption('--once', 'run one cycle and exit; `the-loop start` polls continuously')
    .option('--replay-starts', 'after Redis has lost its data, run the start commands from before')
    .action(async (options, command) => (await import('./poll.ts')).pollOnce(options, command));
}
