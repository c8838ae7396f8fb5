import type { Signals } from '../domain/session-state.ts';
import type { Meter, Usage } from '../domain/usage.ts';

export interface Launch {
  mode: 'fresh' | 'resume';
  /** The conversation to resume, or an id that a new one may take. */
  conversationId: string;
  /** The first thing to tell the agent. */
  prompt: string;
  cwd: string;
  /** A private folder for this run, which lives as long as the agent. */
  runFolder: string;
  /** Every directory to trust. None when trust is off. */
  trusted: readonly string[];
  /** The checkout is an outsider's: its agent settings and hooks must not load. */
  isFork: boolean;
}

export interface Invocation {
  argv: [string, ...string[]];
  env: Record<string, string>;
  /** Where the prompt went. With `paste` it is still to be delivered. */
  promptVia: 'argv' | 'paste';
}

/** What can be seen of a running agent. */
export interface Evidence {
  epoch: string;
  startedAt: number;
  /** It has been ready before in this run. */
  wasReady: boolean;
  /** It was running before we took it over, so it may lack our hooks. */
  isAdopted: boolean;
  signals: Signals | undefined;
  pane: { pid: number; title: string; cursor: { x: number; y: number } };
  /** The pane's rows, with colour codes. */
  screen(): Promise<string[]>;
}

export interface Observation {
  /** Only `idle` may be pasted into. */
  state: 'starting' | 'working' | 'dialog' | 'draft' | 'idle';
  /** With `draft`: the unsent text. */
  draft?: string;
  /** When the last turn stopped at a usage limit. */
  limitedAt?: number;
  /** The kind of any other error that the last turn stopped at. */
  turnError?: string;
  /** Which signal is missing, and what is done without it. */
  degraded?: string;
}

export interface Metering {
  /** Moved on by the reading. */
  meter: Meter;
  epoch: string;
  runFolder: string;
  /** What was used before this is not ours to count. */
  since: number;
}

/** One kind of terminal agent. */
export interface Harness {
  /** Whether its hooks confirm each message. Without them, the guarded paste is the receipt. */
  hasHooks: boolean;
  /** Whether a hook can hand it a message during a turn. */
  takesMail: boolean;
  canResume: boolean;
  escapeAt: 'all' | 'paths' | 'none';
  submitDelayMs: number;
  /** Splits a message into consecutive pastes. */
  pasteParts?(text: string): string[];
  /** Present if it has a trust dialog. Pre-answers that, unless `invoke` does. Throws when it cannot. */
  trust?(directories: readonly string[], cwd: string): Promise<void>;
  /** Writes what the run needs into its folder, and says how to start it. */
  invoke(launch: Launch): Promise<Invocation>;
  observe(evidence: Evidence): Promise<Observation>;
  /** What it has used since the last reading. */
  readUsage?(metering: Metering): Promise<Usage>;
}
