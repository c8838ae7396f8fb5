import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Invocation } from './types.ts';

// Every user of the machine can read a process's arguments, so no built-in agent gets a prompt there.

export async function savePrompt(runFolder: string, prompt: string): Promise<string> {
  const file = join(runFolder, 'prompt.md');
  await writeFile(file, prompt, { mode: 0o600 });
  return file;
}

function headerOf(prompt: string): string {
  return prompt.slice(0, prompt.indexOf('\n'));
}

/** What stands in for a prompt that is in a file, under its own header. */
export function pointTo(file: string, prompt: string): string {
  return `${headerOf(prompt)}\nThis message is in ${file}; read that file.`;
}

/** For a harness that asks for `{prompt}`. Linux refuses a single argument of 128 KiB or more. */
export function promptArgument(prompt: string, file?: string): { text: string; promptVia: Invocation['promptVia'] } {
  if (Buffer.byteLength(prompt) < 120_000) return { text: prompt, promptVia: 'argv' };
  if (file) return { text: pointTo(file, prompt), promptVia: 'argv' };
  const note =
    'This message is too long for a command line. It follows as the next message. Do nothing until it comes.';
  return { text: `${headerOf(prompt)}\n${note}`, promptVia: 'paste' };
}
