import type { Command } from 'commander';
import { formatOption } from '../options.ts';

export function addRunnersCommands(program: Command): void {
  const runners = program.command('runners').description('see and drain the hosts that run agents');
  runners
    .command('list')
    .description('list runners')
    .addOption(formatOption('table', 'json'))
    .action(async (options, command) => (await import('./list.ts')).listRunners(options, command));
  runners
    .command('drain')
    .description('keep new sessions off a runner; its open ones stay')
    .argument('<name>', 'as `runners list` shows it')
    .option('--undo', 'let it take new sessions again')
    .action(async (name, { undo }, command) =>
      (await import('../sessions/act.ts')).act(command, '/runners/drain', { name, undo }),
    );
}
