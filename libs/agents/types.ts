import type { TranscriptCursor, TranscriptPage } from '../domain/agent-work.ts';
import type { Finding } from '../domain/finding.ts';
import type { Ruling } from '../domain/request.ts';
import type { Signals } from '../domain/session-state.ts';
import type { Meter, Usage } from '../domain/usage.ts';
import type { AgentFolder } from '../sandbox/agent-files.ts';
import type { Home } from './home/home.ts';
import type { Mentions } from './mentions.ts';

/** What the folder of a built-in agent exports. */
export interface BuiltInAgent {
  driver(setup: Setup): Driver;
  /** For doctor: what would stop it before it reads its first prompt. */
  findDialogs?(setup: Setup, isFurnished: boolean): Promise<Finding[]>;
  /** For doctor: what the mode that it will run in means for a run with nobody attached. */
  findObstacle?(setup: Setup, isConfined: boolean): Obstacle | undefined;
  mounts?(setup: Setup): Mounts;
  /** Where the operator's own settings are. */
  folder(setup: Setup): string;
  /** Throws if its settings cannot be read. */
  findLogin(setup: Setup): Login;
  /** How to give it a key. */
  keyAdvice: string;
  /** Gives a confined run the operator's settings without their secrets, and a way to its model. */
  furnish(home: Home, setup: Setup): void;
  transcripts?: Transcripts;
}

/** `asks`: ordinary work needs approval. `stops`: it cannot go on, and no request says so. */
export interface Obstacle {
  effect: 'asks' | 'stops';
  detail: string;
  fix: string;
}

/** A `browser` login is one that the program must refresh itself. */
export type Login = 'key' | 'browser' | 'none';

export interface Transcripts {
  /** Their folder in a work item's home. It has the same name in the operator's `folder`. */
  at: string;
  /** The files of one conversation, its transcript last. */
  filesOf(files: AgentFolder, folder: string, id: string): string[];
}

/** How the operator has set up a harness: its entry under `routing.harnesses`, and what goes with that. */
export interface Setup {
  command: string;
  args: readonly string[];
  resumeArgs?: readonly string[];
  /** From `routing.harnessArgs`. */
  extraArgs: readonly string[];
  readyPattern?: string;
  settleSeconds: number;
  submitDelaySeconds: number;
  escapeAt: 'all' | 'paths' | 'none';
  env: Record<string, string>;
  /** All of the environment that the agent will run in, which says where its own files are. */
  fullEnv: NodeJS.ProcessEnv;
  /** From `routing.passEnv`. */
  passEnv: readonly string[];
  acceptBypass: 'auto' | 'always' | 'never';
}

/** What a runner in a container needs, by the variable that names each in docker-compose.yml. */
export interface Mounts {
  /** Never their parents, which hold the agent's login. */
  folders: Record<string, string>;
  variables?: Record<string, string>;
}

/** Runs one kind of terminal agent. What the agent cannot do is an absent method. */
export interface Driver {
  /** Absent if no `@` makes it attach a file. */
  mentions?: Mentions;
  submitDelayMs?: number;
  /** Writes what the run needs into its folder, and says how to start it. */
  launch(launch: Launch): Promise<Invocation>;
  resume?(launch: Launch): Promise<Invocation>;
  observe(evidence: Evidence): Promise<Observation>;
  /** Its hooks confirm each message. Without them, the guarded paste is the receipt. */
  readHooks?(runFolder: string, before: Signals | undefined, mask: Mask): Promise<HookNews>;
  /** Gives a waiting hook a person's answer, or with none lets it go. */
  answerDialog?(runFolder: string, dialogId: string, ruling: Ruling | undefined, isConfined: boolean): Promise<void>;
  /** It has our verbs as tools too. */
  hasTools?: true;
  /** A way into a running turn that needs no typing. */
  mailbox?(runFolder: string, batchId: string): Mailbox;
  /** Splits a message into consecutive pastes. */
  pasteParts?(text: string): string[];
  /** Pre-answers its trust dialog, unless `launch` does. Throws when it cannot. */
  trust?(directories: readonly string[], cwd: string): Promise<void>;
  /** What it has used since the last reading. */
  readUsage?(metering: Metering): Promise<Usage>;
  /** A page of a conversation, running or not, unmasked. Undefined if it has no transcript here. */
  readTranscript?(conversationId: string, home: string, cursor: TranscriptCursor): TranscriptPage | undefined;
}

export interface Launch {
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
  /** Its work item's home, already furnished, if it is confined. */
  home?: string;
  /** The path of our command. */
  ownCommand: string;
  /** The folder of the files that people attach. */
  attachments: string;
}

export interface Invocation {
  argv: string[];
  /** The agent's own, where `argv` begins with another. */
  program?: string;
  env: Record<string, string>;
  /** Where the prompt went: with the command, or with `paste` it is still to be delivered. */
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
  /** Its work item's home, if it is confined. */
  home?: string;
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
  /** Its work item's home, if it is confined. */
  home?: string;
  /** What was used before this is not ours to count. */
  since: number;
}

/** Hides the secrets in what an agent wrote. */
export type Mask = (text: string) => string;

export interface HookNews {
  signals: Signals | undefined;
  /** Call it once the signals are stored, so that a crash loses no receipt. */
  discard(): Promise<void>;
}

/** Longer hook output is moved into a file, and the model is shown only a preview. */
export const MAIL_LIMIT_CHARACTERS = 9000;

/** `taken`: a hook has handed it over. `read`: the model has answered since. */
export type MailState = 'none' | 'queued' | 'taken' | 'read';

export interface Mailbox {
  /** Call it before the batch is stored: without the folder, `post` fails. */
  open(): Promise<void>;
  post(text: string): Promise<void>;
  state(): MailState;
  /** `withdrawn` proves that the agent has not had it and never will, even from a worker that wakes up late. */
  withdraw(): Promise<'withdrawn' | 'too-late'>;
  remove(): Promise<void>;
}

export interface Answer {
  output: string;
  /** A failure that the program reported in its output, whatever its exit code. */
  error?: string;
  /** Undefined if it reported none. */
  usage: Usage | undefined;
}

export interface Question {
  prompt: string;
  promptFile: string;
  /** Empty for the harness's default. */
  model: string;
  cwd: string;
  extraArgs: readonly string[];
  isConfined: boolean;
}

/** A harness asked one question: read-only, and without the repository's hooks. */
export interface OneShot {
  invoke(question: Question): { args: string[]; stdin?: string };
  read(stdout: string): Answer;
}
