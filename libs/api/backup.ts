import { z } from 'zod';

/** A backup file's first line. Gzipped JSON follows. */
export const BACKUP_HEADER = 'the-loop backup\n';
/** Before it is compressed. */
export const LARGEST_BACKUP_BYTES = 64 * 2 ** 20;

const file = z.string().describe("The backup file's bytes, in base64.");

export const backupAnswerSchema = z.object({ file, workItems: z.number() });
export const restoreRequestSchema = z.object({ file, actor: z.string().default('operator') });

export function looksLikeBackup(bytes: Buffer): boolean {
  return bytes.subarray(0, BACKUP_HEADER.length).toString() === BACKUP_HEADER;
}
