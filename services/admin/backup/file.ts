import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { z } from 'zod';
import { BACKUP_HEADER, LARGEST_BACKUP_BYTES, looksLikeBackup } from '../../../libs/api/backup.ts';
import { SNAPSHOT_FORMAT, snapshotSchema } from '../../../libs/store/backup/snapshot.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { ApiError } from '../api.ts';

const stampSchema = z.object({ format: z.number() });
const backupSchema = z.object({ takenAt: z.number().int().min(0).max(8e15), data: snapshotSchema });
export type Backup = z.infer<typeof backupSchema>;

/** It refuses whatever `decodeBackup` would, so that nobody learns of that only when the backup is needed. */
export async function encodeBackup(backup: Backup): Promise<Buffer> {
  const problem = backupSchema.safeParse(backup).error?.issues[0];
  if (problem)
    throw new ApiError(
      409,
      `Redis holds something at ${problem.path[1]?.toString()} that the-loop never writes, and cannot restore`,
    );
  const json = Buffer.from(JSON.stringify({ format: SNAPSHOT_FORMAT, ...backup }));
  if (json.length > LARGEST_BACKUP_BYTES)
    throw new ApiError(409, `the data is larger than ${LARGEST_BACKUP_BYTES / 2 ** 20} MiB; copy Redis's own files`);
  return Buffer.concat([Buffer.from(BACKUP_HEADER), await promisify(gzip)(json)]);
}

/** Gzip's checksum tells of damage. No error quotes the file, which holds people's words. */
export async function decodeBackup(bytes: Buffer): Promise<Backup> {
  const refusal = (why: string): ApiError => new ApiError(400, `the file ${why}; nothing was changed`);
  if (!looksLikeBackup(bytes)) throw refusal('was not written by `the-loop backup`');
  const json = await promisify(gunzip)(bytes.subarray(BACKUP_HEADER.length), {
    maxOutputLength: LARGEST_BACKUP_BYTES,
  }).catch((error: unknown) => {
    throw refusal(`is damaged or cut short (${errorText(error)})`);
  });
  let content: unknown;
  try {
    content = JSON.parse(json.toString());
  } catch {
    throw refusal('is damaged (it holds no JSON)');
  }
  const format = stampSchema.safeParse(content).data?.format ?? SNAPSHOT_FORMAT;
  if (format !== SNAPSHOT_FORMAT)
    throw refusal(
      `holds data of format ${format}, and this release reads format ${SNAPSHOT_FORMAT}. Restore it with the release that wrote it`,
    );
  const { data: backup } = backupSchema.safeParse(content);
  if (!backup) throw refusal("holds something other than this release's data");
  return backup;
}
