import { z } from 'zod';

const texts = z.array(z.string()).readonly();

/** What a confined command may reach, besides the system and the toolchain. Every path is the same on both sides. */
export const policySchema = z.object({
  /** Its checkout: where it starts, and may write unless `isReadOnly`. */
  cwd: z.string(),
  isReadOnly: z.boolean().optional(),
  /** It starts a sandbox of its own, which a root with no powers cannot. So root goes by another user's id there. */
  nestsSandbox: z.boolean().optional(),
  /** Its HOME, which must exist. Without one it gets an empty home that goes when it ends. */
  home: z.string().optional(),
  /** Folders or files. One that does not exist is left out. */
  reads: texts,
  writes: texts,
  /** Kept out of sight, although they lie in one of those. */
  hidden: texts,
  /** Programs and scripts, by name or path, whose installs it reads. The command's own need not be named. */
  programs: texts,
  /** The machine's variables that it gets, besides the usual ones. */
  passEnv: texts,
  /** Those that it does not get, whatever `passEnv` says. */
  withheld: texts,
  /** Laid over those. May hold secrets: it never appears in a process's arguments. */
  env: z.record(z.string(), z.string()).readonly(),
  /**
   * Its only way out. `port` on its loopback leads to the socket, whose folder it sees and so must hold nothing else.
   * Each port of `forwards` asks the proxy there for the same port of the machine's loopback.
   */
  gateway: z.object({ socket: z.string(), port: z.number(), forwards: z.array(z.number()).readonly() }).optional(),
});
export type Policy = z.infer<typeof policySchema>;

/** What one part of the runner adds to a policy. */
export type Grant = Partial<Omit<Policy, 'cwd'>>;

export const wrappedSchema = z.object({
  argv: z.tuple([z.string()], z.string()).readonly(),
  /** To be laid over the machine's environment. */
  env: z.record(z.string(), z.string()),
});
export type Wrapped = z.infer<typeof wrappedSchema>;

export const problemSchema = z.object({ reason: z.string(), fix: z.string() });
export type Problem = z.infer<typeof problemSchema>;

export interface Sandbox {
  /** Gives the command that runs `argv` under the policy. Throws the problem, if there is one. */
  wrap(argv: readonly string[], policy: Policy): Promise<Wrapped>;
  /** What keeps it from starting on this machine. */
  problem(): Promise<Problem | undefined>;
}
