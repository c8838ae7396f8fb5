import type { Command } from 'commander';

export function addPollCommand(_program: Command): void {}
