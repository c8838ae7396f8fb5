import { createInterface } from 'node:readline';

// Opened first: it takes Ctrl-C as a key, so no signal cuts a `the-loop start` or the clean-up short.
export const terminal =
  process.stdin.isTTY && process.stdout.isTTY
    ? createInterface({ input: process.stdin, output: process.stdout, prompt: '' })
    : undefined;
export const interruption = new Error('interrupted');
export const interrupted = new Promise<never>((_, reject) => {
  const interrupt = () => reject(interruption);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt);
  process.stdout.on('error', interrupt);
  terminal?.on('SIGINT', interrupt).on('close', interrupt).on('error', interrupt);
});
interrupted.catch(() => {});
