import { createReadStream, existsSync, statSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import writeFileAtomic from 'write-file-atomic';
import {
  BACKUP_HEADER,
  backupAnswerSchema,
  LARGEST_BACKUP_BYTES,
  looksLikeBackup,
} from '../../../../libs/api/backup.ts';
import { actionOutcomeSchema } from '../../../../libs/api/requests.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { localUser } from '../../input.ts';
import { printOutcome } from '../../output/print.ts';

export async function backup(path: string, command: Command): Promise<void> {
  if (existsSync(path) && !(await isReplaceable(path)))
    throw new CliError(2, `${path} exists and is no backup, so it is not replaced; name another file`);
  const { file, workItems } = await connectApi(command).post('/backup', { actor: localUser() }, backupAnswerSchema);
  await writeFileAtomic(path, Buffer.from(file, 'base64'), { mode: 0o600 }).catch((error: unknown) => {
    throw new CliError(1, `cannot write ${path}: ${errorText(error)}`);
  });
  console.log(`saved ${workItems} work ${workItems === 1 ? 'item' : 'items'} in ${path}`);
}

export async function restore(path: string, { force }: { force?: boolean }, command: Command): Promise<void> {
  // No backup is longer, so the rest of a longer file is not needed to refuse it.
  const file = (await readStart(path, LARGEST_BACKUP_BYTES)).toString('base64');
  printOutcome(await connectApi(command).post('/restore', { file, force, actor: localUser() }, actionOutcomeSchema));
}

/** An empty file, as `mktemp` makes, holds nothing to lose. */
async function isReplaceable(path: string): Promise<boolean> {
  const stats = statSync(path);
  return stats.isFile() && (stats.size === 0 || looksLikeBackup(await readStart(path, BACKUP_HEADER.length)));
}

function readStart(path: string, bytes: number): Promise<Buffer> {
  return buffer(createReadStream(path, { end: bytes - 1 })).catch((error: unknown) => {
    throw new CliError(2, `cannot read ${path}: ${errorText(error)}`);
  });
}
