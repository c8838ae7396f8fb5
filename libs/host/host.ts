export interface HostCommand {
  /** The program and its arguments. No shell reads them. */
  argv: readonly [string, ...string[]];
  cwd?: string;
  /** Laid over the host's own environment. May hold secrets: it never appears in a process's arguments. */
  env?: Readonly<Record<string, string>>;
  /** After this long the whole process group is killed. */
  timeoutMs: number;
}

export type HostResult =
  | { outcome: 'exited'; code: number; stdout: string; stderr: string }
  | { outcome: 'timed-out' }
  | { outcome: 'not-started'; error: string };

/** The machine where agents run, seen as its operator sees it. */
export interface Host {
  run(command: HostCommand): Promise<HostResult>;
}
