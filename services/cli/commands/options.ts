import { type Command, Option } from 'commander';
import type { ConfigLookup } from '../../../libs/config/find-config.ts';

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

let hasWarned = false;

export function configLookupOf(command: Command): ConfigLookup {
  function onPassedOver(note: string): void {
    if (!hasWarned) console.error(`note: ${note}`);
    hasWarned = true;
  }
  return { path: configPathOf(command), env: process.env, cwd: process.cwd(), onPassedOver };
}
