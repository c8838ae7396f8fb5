import { createInterface } from 'node:readline/promises';
import { CliError } from '../../cli-error.ts';

/** Asks only at a terminal. Anywhere else, and for an empty answer, it gives `suggestion`. */
export async function ask(
  question: string,
  suggestion: string | undefined,
  { yes }: { yes?: boolean },
): Promise<string | undefined> {
  if (yes || !process.stdin.isTTY) return suggestion;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<undefined>((resolve) => terminal.once('close', () => resolve(undefined)));
  const asked = terminal.question(`${question}${suggestion ? ` [${suggestion}]` : ''}: `).catch(() => undefined);
  const answer = await Promise.race([asked, closed]);
  terminal.close();
  if (answer === undefined) throw new CliError(1, 'cancelled; nothing was written');
  return answer.trim() || suggestion;
}
