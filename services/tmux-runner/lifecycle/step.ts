import type { Invocation, MailState, Observation } from '../../../libs/agents/types.ts';
import type { Settings } from '../../../libs/config/settings.ts';
import type { Checkout, CloseReport } from '../../../libs/domain/checkout.ts';
import type { RunnerEvent } from '../../../libs/domain/inbox/runner-events.ts';
import type { Message, ThreadEntry } from '../../../libs/domain/message.ts';
import type { WantedSession, WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Ruling } from '../../../libs/domain/request.ts';
import type { Agent, Batch, Dialog, SessionState, Signals } from '../../../libs/domain/session-state.ts';
import type { Slot } from '../../../libs/domain/slot.ts';
import type { Meter, Usage } from '../../../libs/domain/usage.ts';
import type { AuditEvent } from '../../../libs/event-log/audit-event.ts';
import type { Prepared, Removal } from '../checkout/checkouts.ts';
import type { TmuxResult } from '../tmux/control-client.ts';
import type { Pane } from '../tmux/panes.ts';
import type { PasteResult } from '../tmux/paste.ts';
import type { Occupied, Probe } from '../tmux/probe.ts';
import type { Cleared, Creation, Ending } from '../tmux/sessions.ts';

/** What the session's driver can do. */
interface Abilities {
  /** Its hooks confirm each message. Without them, the guarded paste is the receipt. */
  hasHooks: boolean;
  takesMail: boolean;
  canResume: boolean;
  submitDelayMs: number;
}

/** Everything that a step depends on, apart from the state and what was last observed. */
export interface Situation {
  now: number;
  /** Random, for a batch or run that the step begins. */
  newId: string;
  itemId: string;
  record: Pick<WorkItemRecord, 'item' | 'generation' | 'resetGeneration' | 'removal'>;
  wanted: WantedSession;
  /** The head of the outbox. */
  waiting: readonly Message[];
  slot: Slot | undefined;
  /** The runner that takes the step. */
  runner: string;
  /** The tmux server on which it starts agents. */
  socket: string;
  mayStartServer: boolean;
  settings: Settings;
  maxRetries: number;
  /** Undefined when the config has no harness of the session's name any more. */
  abilities: Abilities | undefined;
}

/** What an agent has left outside its pane, whether or not it still runs. */
export interface Traces {
  signals?: Signals;
  /** The meter moved on, and the usage that it moved over. */
  metered?: { meter: Meter; usage: Usage };
  /** How far a batch that went by mail has come. */
  mail?: MailState;
  /** The branches that an unconfined agent has pushed. */
  pushed?: string[];
}

/** An agent that has just been seen alive. */
export interface Live {
  pane: Pane;
  /** More than one when a person has opened another. */
  paneCount: number;
  observation: Observation;
  /** When its transcript last grew. Read only while it works. */
  transcriptAt?: number;
  /** Why an agent outside the sandbox could not be resumed inside. */
  confinementProblem?: string;
  /** Its hooks cannot save their records. */
  isDiskFull?: boolean;
  mail?: MailState;
}

export interface Sight {
  found: Probe;
  traces?: Traces;
  live?: Live;
  /** The last rows of a program that ended while it was starting. */
  screen?: string[];
}

/** What the shell can be asked to do: each action's arguments, and its result. */
interface Actions {
  /** Finds the session's pane, and reads the agent's traces. `observe` also asks the driver what it is doing. */
  find: [unknown, Sight];
  observe: [{ agent: Agent }, Sight];
  'claim-name': [
    unknown,
    { slug: string; tmuxName: string; occupant: Probe; sandboxProblem?: string; isDiskFull?: boolean },
  ];
  'free-name': [{ tmuxName: string; pane: Pane; by: 'kill' | 'rename' }, { after: Probe; error?: string }];
  'mark-pane': [{ tmuxName: string; pane: Pane; epoch: string }, TmuxResult];
  /** A clone can take minutes, so the result says whether a stop has come meanwhile. */
  'prepare-folder': [{ tmuxName: string }, Folder & { isStillWanted: boolean }];
  'prepare-run': [{ tmuxName: string; epoch: string; cwd: string; resume?: string; batch: Batch }, PreparedRun];
  'create-session': [{ agent: Agent; batch: Batch; command: Invocation }, Creation];
  'settle-pane': [{ live: Live; closeOnExit: boolean; askLineMode: boolean }, { readsLines?: boolean }];
  paste: [{ agent: Agent; pane: Pane; batch: Batch; submit: boolean }, PasteResult];
  'press-enter': [{ agent: Agent; pane: Pane; batch: Batch }, PasteResult];
  /** Gives the text, unless that is not fit for the mailbox. */
  'open-mail': [{ agent: Agent; batch: Batch }, string | undefined];
  'post-mail': [{ agent: Agent; batch: Batch; text: string }, unknown];
  'withdraw-mail': [{ agent: Agent; batch: Batch }, 'withdrawn' | 'too-late'];
  'answer-dialog': [{ agent: Agent; dialog: Dialog; ruling: Ruling | undefined }, unknown];
  'end-agent': [{ ours: Occupied }, Ending];
  'clear-away': [ClearAway, Cleared & { removal?: Removal; traces?: Traces }];
  /** Asks the session's last runner to let go. */
  'call-runner': [{ runner: string }, 'present' | 'away'];
}

export type Folder = Prepared | { outcome: 'given'; cwd: string };

interface PreparedRun {
  trust?: { applied: string[]; error?: string };
  run: { conversationId: string; tokenHash: string; command: Invocation } | { error: string };
}

interface ClearAway {
  ours: Occupied | undefined;
  /** What came of ending the agent, if that was tried. */
  ending?: Ending;
  /** `kill` spares the panes that a person has opened. */
  session: 'keep' | 'kill';
  remove?: { checkout: Checkout; force: boolean };
}

export type ActionKind = keyof Actions;
export type ResultOf<Kind extends ActionKind> = Actions[Kind][1];
export type Action<Kind extends ActionKind = ActionKind> = { [Each in Kind]: { kind: Each } & Actions[Each][0] }[Kind];
/** An action that has been carried out, with its result. */
export type Observed<Kind extends ActionKind = ActionKind> = {
  [Each in Kind]: { kind: Each; result: ResultOf<Each> } & Actions[Each][0];
}[Kind];

/** These cannot be taken back, so the state that names them is stored first. A repeat after a crash is then the same batch, or the same run. */
export const STORED_FIRST: readonly ActionKind[] = ['create-session', 'paste', 'post-mail', 'answer-dialog'];

/** Committed with the state, or not at all. */
export type Write =
  | { kind: 'log'; event: AuditEvent }
  | { kind: 'report'; event: RunnerEvent }
  | { kind: 'reply'; requestId: string; report: CloseReport }
  | { kind: 'remember'; entries: ThreadEntry[] }
  | { kind: 'forget-history' }
  /** The agent's HOME goes, with its conversations. */
  | { kind: 'remove-home' }
  /** A `wanted` one never replaces a slot that has been granted meanwhile. */
  | { kind: 'put-slot'; id: string; slot: Slot }
  | { kind: 'remove-slot'; id: string }
  | { kind: 'wake'; runner: string; key: string }
  | { kind: 'grant-token'; tokenHash: string }
  /** The run's token stops working, and its files go. */
  | { kind: 'release-run'; agent: Agent }
  | { kind: 'remove-mail'; agent: Agent; batch: Batch };

/** All but an action end the pass, and the state is stored. `reread` begins another pass at once. */
export type Next = Action | 'done' | 'reread' | { againAt: number };

/** `waiting` and `slot` are as the step leaves them: messages that it has taken off the outbox are gone. */
export interface Step extends Pick<Situation, 'waiting' | 'slot'> {
  state: SessionState;
  writes: Write[];
  next: Next;
}

export function isAction(next: Next): next is Action {
  return typeof next === 'object' && 'kind' in next;
}
