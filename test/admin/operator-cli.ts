import { fileURLToPath } from 'node:url';
import type { Stack } from '../support/stack.ts';

export const CLI = fileURLToPath(new URL('../../dist/the-loop.js', import.meta.url));

/** The exit code and both streams as one text, for a pattern such as `/^0: .*started/`. */
export async function outcomeOf(stack: Stack, args: string[], options = {}) {
  const { exitCode, stdout, stderr } = await stack.cli(args, options);
  return `${exitCode}: ${stdout}${stderr}`;
}
