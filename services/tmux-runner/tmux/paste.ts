import { randomUUID } from 'node:crypto';
import { listPanesCommand, type Pane, readListing } from './panes.ts';
import type { Tmux } from './tmux.ts';
import { allOf, equals, quote } from './tmux.ts';

export interface PasteTarget {
  sessionName: string;
  /** The pane as it was when the caller judged it ready. */
  pane: Pane;
  /** Also refuse if its cursor has moved since: someone began to type, or a dialog opened. */
  requireStillCursor: boolean;
  batch: { id: string; seq: number };
}

export type PasteResult =
  /** Only these two mean that the pane has the batch. */
  | { outcome: 'pasted' | 'duplicate' }
  | { outcome: 'dead' | 'absent' | 'stale' | 'changed' }
  /** The pane has taken this number for another batch, so Redis is behind it. */
  | { outcome: 'ahead'; seq: number }
  | { outcome: 'failed'; error: string };

/** A bracketed paste of each part, then, with `submit`, an unbracketed carriage return. At most once a number. */
export function paste(
  tmux: Tmux,
  target: PasteTarget,
  parts: readonly string[],
  submit: boolean,
): Promise<PasteResult> {
  const { id, seq } = target.batch;
  return guarded(tmux, target, `#{e|<:#{@seq},${seq}}`, {
    pastes: [...parts.map((text) => ({ text, bracketed: true })), ...(submit ? [ENTER] : [])],
    marks: { '@seq': seq, '@batch': id, '@enters': submit ? 1 : 0 },
    isDone: (pane) => pane.batch === id,
  });
}

/** Submits a batch that is already in the pane, for the `nth` time and at most once for each `nth`. */
export function pressEnter(tmux: Tmux, target: PasteTarget, nth: number): Promise<PasteResult> {
  const { id } = target.batch;
  return guarded(tmux, target, allOf(equals('@batch', id), `#{e|<:#{@enters},${nth}}`), {
    pastes: [ENTER],
    marks: { '@enters': nth },
    isDone: (pane) => pane.batch === id && pane.enters >= nth,
  });
}

const ENTER = { text: '\r', bracketed: false };

interface Input {
  pastes: { text: string; bracketed: boolean }[];
  marks: Record<string, string | number>;
  isDone(pane: Pane): boolean;
}

/**
 * tmux runs the check, the pastes and the marks as one step, so no crash of ours can come between them.
 * None of these commands resolves a client, so a read-only one changes nothing.
 */
async function guarded(tmux: Tmux, target: PasteTarget, fence: string, input: Input): Promise<PasteResult> {
  const { pane, sessionName, batch } = target;
  const to = `-t ${quote(pane.id)}`;
  const pastes = input.pastes.map((each) => ({ ...each, buffer: `the-loop-${randomUUID()}` }));
  // Outside the braces: tmux 3.2 prints what is between them and reads it again, which changes some texts.
  const loads = pastes.map(({ buffer, text }) => `set-buffer -b ${buffer} -- ${quote(text)}`);
  const deletions = pastes.map(({ buffer }) => `delete-buffer -b ${buffer}`);
  const condition = allOf(
    // A paste into a dead pane crashes a 3.3a server.
    equals('pane_dead', 0),
    equals('pane_input_off', 0),
    equals('@epoch', pane.epoch),
    fence,
    ...(/^[\w.-]+$/.test(pane.command) ? [equals('pane_current_command', pane.command)] : []),
    ...(target.requireStillCursor ? [equals('cursor_x', pane.cursor.x), equals('cursor_y', pane.cursor.y)] : []),
  );
  const commands = [
    // In copy mode tmux would drop the brackets.
    `copy-mode -q ${to}`,
    ...pastes.map(({ buffer, bracketed }) => `paste-buffer ${bracketed ? '-p ' : ''}-d -b ${buffer} ${to}`),
    ...Object.entries(input.marks).map(([name, value]) => `set-option -p ${to} ${name} ${quote(String(value))}`),
    `list-panes ${to} -F pasted`,
  ];
  const choice = `if-shell -F ${to} ${quote(condition)} { ${commands.join(' ; ')} } { ${deletions.join(' ; ')} }`;
  const result = await tmux.run([...loads, choice, listPanesCommand(sessionName)].join(' ; '));
  if (result.outcome === 'ok' && result.lines.includes('pasted')) return { outcome: 'pasted' };
  if (result.outcome === 'refused') await Promise.all(deletions.map((deletion) => tmux.run(deletion)));

  const listing = readListing(result);
  if (listing.outcome === 'unknown') return { outcome: 'failed', error: listing.error };
  if (listing.outcome === 'no-server' || listing.panes.length === 0) return { outcome: 'absent' };
  const now = listing.panes.find(({ epoch }) => epoch === pane.epoch);
  if (!now) return { outcome: 'stale' };
  if (input.isDone(now)) return { outcome: 'duplicate' };
  if (now.dead) return { outcome: 'dead' };
  return now.seq >= batch.seq && now.batch !== batch.id ? { outcome: 'ahead', seq: now.seq } : { outcome: 'changed' };
}
