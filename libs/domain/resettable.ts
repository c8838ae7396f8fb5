import type { WorkItemRecord } from './record.ts';

/** The pieces of a record that a reset would remove. None for a tombstone. `poll` is the ledger of give-ups. */
export function resettablePieces({ session, control, givenUp, refusedBeforeStart }: WorkItemRecord): string[] {
  return [
    ...(session && session.closing?.reason !== 'reset' ? ['session'] : []),
    ...(control && control.command !== 'reset' ? ['control'] : []),
    ...(givenUp.length > 0 || refusedBeforeStart.length > 0 ? ['poll'] : []),
  ];
}
