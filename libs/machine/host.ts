import { z } from 'zod';

export const hostCommandSchema = z.object({
  /** The program and its arguments. No shell reads them. */
  argv: z.tuple([z.string()], z.string()).readonly(),
  cwd: z.string().optional(),
  /** Laid over the host's own environment. May hold secrets: it never appears in a process's arguments. */
  env: z.record(z.string(), z.string()).readonly().optional(),
  /** After this long the whole process group is killed. */
  timeoutMs: z.number(),
});
export type HostCommand = z.infer<typeof hostCommandSchema>;

export const hostResultSchema = z.discriminatedUnion('outcome', [
  z.object({ outcome: z.literal('exited'), code: z.number(), stdout: z.string(), stderr: z.string() }),
  z.object({ outcome: z.literal('timed-out') }),
  z.object({ outcome: z.literal('not-started'), error: z.string() }),
]);
export type HostResult = z.infer<typeof hostResultSchema>;

/** The machine where agents run, seen as its operator sees it. */
export interface Host {
  run(command: HostCommand): Promise<HostResult>;
}
