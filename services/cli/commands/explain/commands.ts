import type { Command } from 'commander';
import { formatOption } from '../options.ts';

export function addExplainCommand(program: Command): void {
  program
    .command('explain')
    .description('tell what happened to a comment or a work item, and what to do next')
    .argument('<target>', "a comment's URL, or a ref")
    .addOption(formatOption('text', 'json'))
    .action(async (target, { format }, command) => (await import('./explain.ts')).explain(target, format, command));
}
