import type { ImportedItem, ImportOutcome } from '../../../../../libs/api/import.ts';
import type { Skipped } from '../../../../../libs/python-state/read-state.ts';
import { printTable } from '../../../output/print.ts';

export interface ItemReport extends ImportedItem {
  outcome: ImportOutcome['outcome'] | 'failed';
  pending: string[];
  notes: string[];
}

const UNCHANGED = { 'already-known': 'already known', 'was-reset': 'stays reset', failed: 'failed' };

export function printReport({
  dryRun,
  items,
  skipped,
}: {
  dryRun: boolean;
  items: ItemReport[];
  skipped: Skipped[];
}): void {
  const imported = dryRun ? 'would import' : 'imported';
  const rows = items.flatMap((item) => [
    item.outcome === 'imported' ? [item.ref, imported, describe(item)] : [item.ref, UNCHANGED[item.outcome]],
    ...item.notes.map((note) => ['', '', note]),
  ]);
  if (rows.length > 0) printTable(rows);
  for (const { file, reason } of skipped) printTable([[`skipped ${file}: ${reason}`]]);
  const count = items.filter(({ outcome }) => outcome === 'imported').length;
  console.log(`${imported} ${count} work ${count === 1 ? 'item' : 'items'}`);
}

function describe({ session, control, pulls, settled, pending }: ItemReport): string {
  const place = session?.adopt.tmuxName ? `in ${session.adopt.tmuxName}` : 'not yet in tmux';
  return [
    session ? `${session.paused ? 'paused' : 'active'} ${session.harness} session ${place}` : 'no session',
    control && `last command ${control.command}`,
    pulls.length > 0 && `with ${pulls.join(' and ')}`,
    `comments: ${settled.length} settled, ${pending.length} pending`,
  ]
    .filter(Boolean)
    .join('; ');
}
