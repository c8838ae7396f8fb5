import type { Command } from 'commander';
import { actionOutcomeSchema } from '../../../../libs/api/action-outcome.ts';
import { connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { localUser } from '../../local-user.ts';
import { printOutcome } from '../../output/print.ts';
import { readText } from '../../read-text.ts';

/** The service bounds each of its own waits, and a reset of everything has many. */
const TIMEOUT_MS = 3_600_000;

/** Posts an action in the local user's name, and prints how it went. */
export async function act(command: Command, path: string, body: object): Promise<void> {
  printOutcome(await connectApi(command, TIMEOUT_MS).post(path, { ...body, actor: localUser() }, actionOutcomeSchema));
}

export async function reply(
  ref: string,
  { text, textFile, comment }: { text?: string; textFile?: string; comment?: boolean },
  command: Command,
): Promise<void> {
  await act(command, '/sessions/reply', { ref, text: await readText('text', text, textFile), comment });
}

export async function reset(
  refs: string[],
  options: { all?: boolean; dryRun?: boolean },
  command: Command,
): Promise<void> {
  const { all, dryRun } = options;
  if (all && refs.length > 0) throw new CliError(2, '--work-item and --all are mutually exclusive; give one of them');
  if (!all && refs.length === 0)
    throw new CliError(2, 'name what to reset with --work-item <ref>, or --all; a bare reset never means everything');
  await act(command, '/sessions/reset', { refs, all, dryRun });
}
