import { MAIL_LIMIT_CHARACTERS, type Mailbox } from '../../../libs/agents/types.ts';
import type { Agent, Batch } from '../../../libs/domain/session-state.ts';
import type { Machine } from '../../../libs/machine/machine.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import type { Action } from '../lifecycle/step.ts';
import { driverOf, type Pass } from '../runner.ts';
import type { Pane } from '../tmux/panes.ts';
import { type PasteResult, type PasteTarget, paste, pressEnter } from '../tmux/paste.ts';
import { renderBatch } from './render.ts';

/** In line mode Linux cuts a line at 4,095 bytes, and macOS at 1,024. */
const LINE_BYTES = process.platform === 'linux' ? 4000 : 1000;

export async function pasteBatch(pass: Pass, action: Action<'paste'>): Promise<PasteResult> {
  let text: string;
  try {
    text = await renderBatch(pass, action.batch);
  } catch (error) {
    return { outcome: 'failed', error: errorText(error) };
  }
  if (action.agent.readsLines) text = forLineMode(text);
  return paste(pass.runner.tmux, targetOf(pass, action), driverOf(pass).pasteParts?.(text) ?? [text], action.submit);
}

export function submitBatch(pass: Pass, action: Action<'press-enter'>): Promise<PasteResult> {
  return pressEnter(pass.runner.tmux, targetOf(pass, action), action.pane.enters + 1);
}

function targetOf({ driver }: Pass, { agent, pane, batch }: Action<'paste' | 'press-enter'>): PasteTarget {
  return { pane, batch, sessionName: agent.tmuxName, requireStillCursor: driver?.readHooks !== undefined };
}

/** Whether the pane's terminal is in canonical mode, as it is under a shell's `read`. */
export async function readsLines(machine: Machine, pane: Pane): Promise<boolean> {
  const result = await machine.run({ argv: ['sh', '-c', 'stty -a < "$1"', 'sh', pane.tty], timeoutMs: 5000 });
  return result.outcome === 'exited' && /(^|\s)icanon\b/.test(result.stdout);
}

/** Our header no longer shields the lines behind it, so none of them may look like a command. */
export function forLineMode(text: string, lineBytes: number = LINE_BYTES): string {
  // A character takes up to four bytes.
  const piece = new RegExp(`(.{${lineBytes / 4}})(?=.)`, 'gsu');
  const lines = text
    .split('\n')
    .map((line) => (Buffer.byteLength(line) > lineBytes ? line.replace(piece, '$1\n') : line));
  return lines.join('\n').replace(/^([^\S\n]*)([!/])/gm, '$1\\$2');
}

export function mailboxOf({ runner, driver }: Pass, mail: { agent: Agent; batch: Batch }): Mailbox | undefined {
  return driver?.mailbox?.(runner.environment.runFolder(mail.agent.epoch), mail.batch.id);
}

export async function openMail(pass: Pass, action: Action<'open-mail'>): Promise<string | undefined> {
  const text = await renderBatch(pass, action.batch).catch(() => undefined);
  if (text === undefined || text.length > MAIL_LIMIT_CHARACTERS) return undefined;
  await mailboxOf(pass, action)?.open();
  return text;
}
