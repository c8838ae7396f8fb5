import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { AgentFolder } from '../../sandbox/agent-files.ts';
import { shellWord } from '../../text/escape.ts';
import type { Mailbox } from '../types.ts';

export const SPOOL_FOLDER = 'hooks';
/** In the spool, so that a change wakes the runner. */
export const STATUS_FILE = `${SPOOL_FOLDER}/status`;
const MAIL_FOLDER = 'mail';
export const DIALOG_FOLDER = 'dialogs';
/** The name of a record whose hook waits for an answer, with the dialog's id. */
export const DIALOG_RECORD = /^([\w-]{1,40})\.dialog\.json$/;

/** False for a file of the spool that is still being written, and so is no news yet. */
export function isWhole(name: string): boolean {
  return name.endsWith('.json') || `${SPOOL_FOLDER}/${name}` === STATUS_FILE;
}

/** An agent that has waited long is ended by us, so its own limit of ten minutes must not come first. */
export function hookTimeoutSeconds(event: string, usual: number): number {
  return event === 'PermissionRequest' ? 7 * 86_400 : usual;
}

/** For an agent that must be started with some prompt. The hook keeps it from the model. */
export const OPENING_PROMPT = 'the-loop is starting this session. Do nothing until the next message.';

/**
 * Saves the hook's payload as a file, where it waits for the runner, and always succeeds. After a tool call of
 * the main agent it also hands over waiting mail; the rename makes sure that happens once. At a dialog it waits
 * until the runner writes an answer, or removes the question, and rings. It also rings itself twice a second, for a
 * runner that died in between or whose pipes end at its virtual machine. That ringer ends when nobody listens.
 * On a full disk, the records that a delivery depends on are saved once there is room, under the time of their event.
 */
const SCRIPT = `#!/bin/sh
exec 2>/dev/null
cd "\${0%/*}" || exit 0
umask 077
payload=$(cat)
record=
save() { { [ "$record" ] || record=$(mktemp ${SPOOL_FOLDER}/XXXXXXXX); } && printf %s "$payload" >"$record"; }
save_when_room() { until save; do [ -w ${SPOOL_FOLDER} ] && sleep 0.5 || exit 0; done; }
save || case $1 in
  PermissionRequest) save_when_room ;;
  UserPromptSubmit | Stop | StopFailure | Interrupt)
    time=$(mktemp ${SPOOL_FOLDER}/XXXXXXXX)
    (exec >/dev/null; save_when_room; touch -r "$time" "$record"; mv "$record" "$record.json"; rm -f "$time") &
    exit 0 ;;
  *) rm -f "$record"; exit 0 ;;
esac
if [ "$1" = PermissionRequest ]; then
  dialog=${DIALOG_FOLDER}/\${record##*/}
  mkdir -p ${DIALOG_FOLDER} && cp "$record" "$dialog" && mv "$record" "$record.dialog.json" || exit 0
  exec 3</dev/null
  if mkfifo "$dialog.bell"; then
    exec 3<>"$dialog.bell" 4>"$dialog.bell"
    while sleep 0.5 && echo; do :; done >&4 3<&- &
  fi
  while [ -e "$dialog" ] && [ ! -e "$dialog.answer" ]; do read -r _ <&3 || sleep 0.5; done
  cat "$dialog.answer"
  rm -f "$dialog" "$dialog.answer" "$dialog.bell"
  exit 0
fi
is_main() { ! grep -q '"agent_id":' "$record"; }
pass_on() { [ -e "$mail" ] && is_main && mv "$mail" "\${mail%/*}/$1"; }
case $1 in
  PostToolUse) for mail in ${MAIL_FOLDER}/*/queued; do pass_on taken && cat "\${mail%/*}/taken"; done ;;
  UserPromptSubmit) grep -qF '"prompt":"${OPENING_PROMPT}"' "$record" && is_main && echo '{"decision":"block","reason":"Ready."}' ;;
  PreToolUse | Stop) for mail in ${MAIL_FOLDER}/*/taken; do pass_on read; done ;;
esac
mv "$record" "$record.json"
exit 0
`;

/** Installs the script in a run's folder, and returns the shell command for each hook event. */
export async function installHookScript(runFolder: string): Promise<(event: string) => string> {
  const path = join(runFolder, 'hook.sh');
  await mkdir(join(runFolder, SPOOL_FOLDER), { recursive: true });
  await writeFile(path, SCRIPT, { mode: 0o600 });
  // `|| true` covers the script itself being gone: sh would exit 2, which agents read as "block".
  return (event) => `sh ${shellWord(path)} ${event} || true`;
}

/** Mail is a file that the agent's next hook hands to the model. */
export function mailbox(runFolder: string, batchId: string): Mailbox {
  const run = new AgentFolder(runFolder);
  const folder = join(MAIL_FOLDER, batchId);
  const queued = join(folder, 'queued');
  return {
    open: async () => run.makeFolder(folder, 'replace'),
    async post(text: string): Promise<void> {
      const output = { hookSpecificOutput: { hookEventName: 'PostToolUse', additionalContext: text } };
      run.write(`${folder}.draft`, JSON.stringify(output));
      run.move(`${folder}.draft`, queued);
    },
    // Checked in the order in which the hook renames, so a rename cannot hide the file.
    state: () => (['queued', 'taken', 'read'] as const).find((name) => run.entry(join(folder, name))) ?? 'none',
    async withdraw(): Promise<'withdrawn' | 'too-late'> {
      run.remove(queued);
      run.removeIfEmpty(folder);
      return run.entry(folder)?.isDirectory() ? 'too-late' : 'withdrawn';
    },
    remove: async () => run.remove(folder),
  };
}
