import { type Command, Option } from 'commander';

/** The first format is the default. */
export function formatOption(...formats: [string, ...string[]]): Option {
  return new Option('--format <format>', 'how to print').choices(formats).default(formats[0]);
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function configPathOf(command: Command): string | undefined {
  return command.optsWithGlobals<{ config?: string }>().config;
}
