import type { Harness } from '../../../libs/agents/harness.ts';
import type { Host } from '../../../libs/machine/host.ts';
import type { AgentEnvironment } from '../agent-environment.ts';
import type { Tmux } from '../tmux/tmux.ts';

export interface TrustRequest {
  harnessName: string;
  directories: readonly string[];
  cwd: string;
}

/** The machine where agents run, and the runner's ways of reaching it. */
export interface Machine {
  tmux: Tmux;
  /** False when the tmux server is someone else's to start, so that its absence is waited out. */
  mayStartServer: boolean;
  host: Host;
  environment: AgentEnvironment;
  /** Pre-answers the harness's trust dialog in the operator's own files, or throws. */
  trust(harness: Harness, request: TrustRequest): Promise<void>;
}

export interface OpenMachine {
  machine: Machine;
  /** What keeps agents from running, with the remedy. */
  problem(): Promise<string | undefined>;
  close(): void;
}
