import type { Command } from 'commander';

export function addRunnerCommand(_program: Command): void {}
