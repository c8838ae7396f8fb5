import type { Command } from 'commander';

export function addTokenCommands(program: Command): void {
  const token = program.command('token').description('see or replace the admin token');
  token
    .command('show')
    .description('print the admin token, to sign in to the status page')
    .action(async (_options, command) => (await import('./token.ts')).showToken(command));
  token
    .command('rotate')
    .description('replace the admin token and sign every browser out')
    .action(async (_options, command) => (await import('./token.ts')).rotateToken(command));
}
