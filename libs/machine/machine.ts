import { stripVTControlCharacters } from 'node:util';
import { z } from 'zod';
import { runInGroup } from './run-in-group.ts';

export const commandSchema = z.object({
  /** The program and its arguments. No shell reads them. */
  argv: z.tuple([z.string()], z.string()).readonly(),
  cwd: z.string().optional(),
  /** Laid over the machine's own environment. May hold secrets: it never appears in a process's arguments. */
  env: z.record(z.string(), z.string()).readonly().optional(),
  /** After this long the whole process group is killed. */
  timeoutMs: z.number(),
});
export type Command = z.infer<typeof commandSchema>;

export const resultSchema = z.discriminatedUnion('outcome', [
  z.object({ outcome: z.literal('exited'), code: z.number(), stdout: z.string(), stderr: z.string() }),
  z.object({ outcome: z.literal('timed-out') }),
  z.object({ outcome: z.literal('not-started'), error: z.string() }),
]);
export type CommandResult = z.infer<typeof resultSchema>;

/** The machine where agents run, seen as its operator sees it. */
export interface Machine {
  run(command: Command): Promise<CommandResult>;
}

/** The machine that this process runs on. Commands get `environment` and nothing else of ours. */
export function localMachine(environment: NodeJS.ProcessEnv): Machine {
  return {
    async run(command: Command): Promise<CommandResult> {
      const ran = await runInGroup({ ...command, env: { ...environment, ...command.env } });
      if (ran.end === 'not-started') return { outcome: 'not-started', error: ran.error };
      if (ran.end === 'timed-out') return { outcome: 'timed-out' };
      return { outcome: 'exited', code: ran.code ?? 128, stdout: ran.stdout, stderr: ran.stderr };
    },
  };
}

export function describeFailure(
  command: string,
  result: CommandResult,
  { timeoutMs, secret }: { timeoutMs: number; secret?: string },
): string {
  if (result.outcome === 'timed-out') return `${command} timed out after ${timeoutMs / 1000} s`;
  // Before any cut, which could otherwise leave part of the secret standing.
  const hidden = (text: string): string => (secret ? text.replaceAll(secret, '***') : text);
  if (result.outcome === 'not-started') return `${command} could not start: ${hidden(result.error)}`;
  const said = [result.stdout, result.stderr].map(hidden).map(lastLines).filter(Boolean).join('\n');
  return `${command} exited with ${result.code}${said && `: ${said}`}`;
}

function lastLines(output: string): string {
  return stripVTControlCharacters(output.trim().slice(-800)).split('\n').slice(-8).join('\n');
}
