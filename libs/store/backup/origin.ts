import { hasOpenSession, recordSchema } from '../../domain/record.ts';
import type { WorkItem } from '../../domain/work-item.ts';
import { parseJson } from '../../text/parse-json.ts';
import { keys } from '../keys.ts';
import { hashOf, type Snapshot } from './snapshot.ts';

/**
 * The work items whose sessions show that the present data has a past of its own, which the backup would replace. There
 * are none if one session is in both. Nor does an agent count that was adopted after Redis lost the backup's data.
 */
export function findUnrelatedSessions(saved: Snapshot, present: Snapshot): WorkItem[] {
  const savedRecords = hashOf(saved, keys.records);
  const unrelated: WorkItem[] = [];
  for (const [id, stored] of hashOf(present, keys.records)) {
    const [old, current] = [savedRecords.get(id), stored].map((each) => parseJson(recordSchema, each));
    if (!current?.session) continue;
    if (current.session.createdAt === old?.session?.createdAt) return [];
    if (!(current.session.adopt && hasOpenSession(old))) unrelated.push(current.item);
  }
  return unrelated;
}
