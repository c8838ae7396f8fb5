import { z } from 'zod';

/** A backup file's first line. Gzipped JSON follows. */
export const BACKUP_HEADER = 'the-loop backup\n';
/** Before it is compressed. The admin service's memory under compose is sized for this. */
export const LARGEST_BACKUP_BYTES = 192 * 2 ** 20;

const file = z.string().describe("The backup file's bytes, in base64.");

export const backupAnswerSchema = z.object({ file, workItems: z.number() });
export const restoreRequestSchema = z.object({
  file,
  actor: z.string().default('operator'),
  force: z.boolean().default(false).describe('Restore it even if it seems to be of another installation.'),
});

export function looksLikeBackup(bytes: Buffer): boolean {
  return bytes.subarray(0, BACKUP_HEADER.length).toString() === BACKUP_HEADER;
}
