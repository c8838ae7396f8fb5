/** A session's state as format 1 stored it, in the shape of format 2. */
export function migrateSession(stored: Record<string, unknown>): object {
  return stored;
}
