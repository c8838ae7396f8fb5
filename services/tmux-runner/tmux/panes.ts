import type { TmuxResult } from './control-client.ts';
import type { Tmux } from './tmux.ts';
import { exactTarget, quote } from './tmux.ts';

export interface Pane {
  id: string;
  dead: boolean;
  exitStatus: string;
  /** It was ended by a signal. Older servers do not say. */
  wasKilled: boolean;
  pid: number;
  tty: string;
  /** Clients attached to its session. */
  attached: number;
  cursor: { x: number; y: number };
  /** When its window last had output, to the second. */
  activeAt: number;
  /** Our marks. `owner` is on the session; the rest are on the agent's pane, so a split does not inherit them. */
  owner: string;
  epoch: string;
  seq: number;
  batch: string;
  enters: number;
  tokenHash: string;
  conversationId: string;
  isConfined: boolean;
  command: string;
  title: string;
}

export type Listing =
  { outcome: 'listed'; panes: Pane[] } | { outcome: 'no-server' } | { outcome: 'unknown'; error: string };

/** A program chooses its own name, and with a line break in it could add rows to tmux's answer. */
export const COMMAND = 's/[^A-Za-z0-9._-]/+/:pane_current_command';

const FIELDS = [
  ...['pane_id', 'pane_dead', 'pane_dead_status', 'pane_dead_signal', 'pane_pid', 'pane_tty'],
  ...['session_attached', 'cursor_x', 'cursor_y', 'window_activity'],
  ...['@owner', '@epoch', '@seq', '@batch', '@enters', '@token', '@conversation', '@confined'],
  ...[COMMAND, 'pane_title'],
];
const FORMAT = quote(`pane|${FIELDS.map((field) => `#{${field}}`).join('|')}`);

export function listPanesCommand(sessionName: string): string {
  return `list-panes -s -t ${exactTarget(sessionName)} -F ${FORMAT}`;
}

/** The panes of one session: none if it does not exist. */
export async function listPanes(tmux: Tmux, sessionName: string): Promise<Listing> {
  const command = listPanesCommand(sessionName);
  const listing = readListing(await tmux.run(command));
  const isUnreaped = ({ dead, exitStatus, wasKilled }: Pane): boolean => dead && !exitStatus && !wasKilled;
  if (listing.outcome !== 'listed' || !listing.panes.some(isUnreaped)) return listing;
  // tmux 3.3a can miss a program's exit, and leaves a zombie with no status until another child ends.
  return readListing(await tmux.run(`run-shell true ; ${command}`));
}

export async function listAllPanes(tmux: Tmux): Promise<Listing> {
  return readListing(await tmux.run(`list-panes -a -F ${FORMAT}`));
}

export function readListing(result: TmuxResult): Listing {
  if (result.outcome === 'ok') {
    return { outcome: 'listed', panes: result.lines.filter((line) => line.startsWith('pane|')).map(readPane) };
  }
  if (result.outcome !== 'refused') return result;
  // tmux has no error codes. Any wording but these is doubt, not absence.
  if (/^(can't find (session|window)|no such session)/.test(result.error)) return { outcome: 'listed', panes: [] };
  return { outcome: 'unknown', error: result.error };
}

function readPane(line: string): Pane {
  const values = line.split('|').slice(1);
  const text = (field: string): string => values[FIELDS.indexOf(field)] ?? '';
  const number = (field: string): number => Number(text(field)) || 0;
  return {
    id: text('pane_id'),
    dead: text('pane_dead') === '1',
    exitStatus: text('pane_dead_status'),
    wasKilled: text('pane_dead_signal') !== '',
    tty: text('pane_tty'),
    pid: number('pane_pid'),
    attached: number('session_attached'),
    cursor: { x: number('cursor_x'), y: number('cursor_y') },
    activeAt: number('window_activity') * 1000,
    owner: text('@owner'),
    epoch: text('@epoch'),
    seq: number('@seq'),
    batch: text('@batch'),
    enters: number('@enters'),
    tokenHash: text('@token'),
    conversationId: text('@conversation'),
    isConfined: text('@confined') === '1',
    command: text(COMMAND),
    title: values.slice(FIELDS.indexOf('pane_title')).join('|'),
  };
}

/** What the pane shows: `-e` keeps the colour codes, `-S` adds history. Undefined when tmux does not say. */
export async function capturePane(
  tmux: Tmux,
  pane: Pane,
  flags: '-e' | '-J' | '-J -S -50' | '-e -J -S -200',
): Promise<string[] | undefined> {
  const result = await tmux.run(`capture-pane -p ${flags} -t ${quote(pane.id)}`);
  return result.outcome === 'ok' ? result.lines : undefined;
}
