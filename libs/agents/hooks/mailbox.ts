import { existsSync } from 'node:fs';
import { mkdir, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { MAIL_FOLDER } from './hook-script.ts';

/** Claude Code moves longer hook output into a file and shows the model only a preview. */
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

/** The way into a running turn that needs no typing: a file that the agent's next hook hands to the model. */
export function mailbox(runFolder: string, batchId: string): Mailbox {
  const folder = join(runFolder, MAIL_FOLDER, batchId);
  const queued = join(folder, 'queued');
  return {
    async open(): Promise<void> {
      await mkdir(folder, { recursive: true });
    },
    async post(text: string): Promise<void> {
      const output = { hookSpecificOutput: { hookEventName: 'PostToolUse', additionalContext: text } };
      await writeFile(`${folder}.draft`, JSON.stringify(output), { mode: 0o600 });
      await rename(`${folder}.draft`, queued);
    },
    // Checked in the order in which the hook renames, so a rename cannot hide the file.
    state: () => (['queued', 'taken', 'read'] as const).find((name) => existsSync(join(folder, name))) ?? 'none',
    async withdraw(): Promise<'withdrawn' | 'too-late'> {
      await rm(queued, { force: true });
      await rmdir(folder).catch(() => {});
      return existsSync(folder) ? 'too-late' : 'withdrawn';
    },
    remove: () => rm(folder, { recursive: true, force: true }),
  };
}
