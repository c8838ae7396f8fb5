import type { Command } from 'commander';

export function addProcessCommands(_program: Command): void {}
