import type { Invocation } from './types.ts';

/** Linux refuses a single argument of 128 KiB or more. */
export function fitsInArgument(prompt: string): boolean {
  return Buffer.byteLength(prompt) < 120_000;
}

/** The prompt, or if that is too long for an argument, what stands in for it under its own header. */
export function promptArgument(prompt: string, file?: string): { text: string; promptVia: Invocation['promptVia'] } {
  if (fitsInArgument(prompt)) return { text: prompt, promptVia: 'argv' };
  const where = file
    ? `It is in ${file}; read that file.`
    : 'It follows as the next message. Do nothing until it comes.';
  const text = `${prompt.slice(0, prompt.indexOf('\n'))}\nThis message is too long for a command line. ${where}`;
  return { text, promptVia: file ? 'argv' : 'paste' };
}
