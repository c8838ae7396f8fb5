import type { WorkItemRecord } from './record.ts';

/** What we already know of a work item wins, which makes an import safe to repeat and powerless against a reset. */
export function importRefusal(record: WorkItemRecord): 'was-reset' | 'already-known' | undefined {
  if (record.resetAt !== undefined) return 'was-reset';
  return record.control || record.session ? 'already-known' : undefined;
}
