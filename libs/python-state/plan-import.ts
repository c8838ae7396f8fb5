import { resolve } from 'node:path';
import type { ImportedItem } from '../api/requests.ts';
import type { Control } from '../domain/record.ts';
import type { PythonItem, PythonState } from './read-state.ts';
import type { Local } from './records.ts';

const DELIVERED = 'poll-comment-';

export interface Plan {
  item: ImportedItem;
  /** Node ids of comments that the Python tool was still trying to deliver. */
  pending: string[];
  notes: string[];
}

export function planImport({ items, workingFolder }: PythonState, now: number): Plan[] {
  // A pull request has its own ledger, while its deliveries are noted in its issue's record.
  const delivered = new Set(items.flatMap(({ local }) => deliveredBy(local)));
  const linked = new Set(items.flatMap(({ local }) => pullsOf(local).map(({ workItem }) => workItem.ref)));
  return items.map((found) => {
    const { ref, ledger, local } = found;
    const attempted = Object.keys(ledger?.commentAttempts ?? {});
    const settled = new Set([
      ...(ledger?.seenComments ?? []),
      // Their authors were told to post them again, and may have.
      ...(ledger?.gaveUp?.comments ?? []),
      ...attempted.filter((id) => delivered.has(id)),
      ...deliveredBy(local),
    ]);
    const pending = attempted.filter((id) => !settled.has(id));
    const live = local?.status === 'closed' ? undefined : local;
    const control = linked.has(ref) && !found.control ? undefined : controlOf(found, live, pending, now);
    const session = live && {
      harness: live.harness,
      paused: live.status === 'paused',
      adopt: {
        tmuxName: live.tmuxTarget,
        conversationId: live.harnessSessionId,
        cwd: resolve(workingFolder, live.cwd),
      },
    };
    const pulls = pullsOf(live).map(({ workItem }) => workItem.ref);
    return { item: { ref, control, session, pulls, settled: [...settled] }, pending, notes: notesOn(found, live) };
  });
}

function deliveredBy(local: Local | undefined): string[] {
  return [local, ...(local?.pullRequests ?? [])]
    .flatMap((endpoint) => endpoint?.recentDeliveries ?? [])
    .filter((id) => id.startsWith(DELIVERED))
    .map((id) => id.slice(DELIVERED.length));
}

function pullsOf(local: Local | undefined): NonNullable<Local['pullRequests'][number]>[] {
  return (local?.pullRequests ?? []).flatMap((pull) => (pull && pull.status !== 'closed' ? [pull] : []));
}

/** Its time is a line: commands before it are stale, and comments before it count as told. */
function controlOf(
  { control, ledger }: PythonItem,
  live: Local | undefined,
  pending: string[],
  now: number,
): Control | undefined {
  const { requestedAt, ...last } =
    control ?? ({ command: live ? 'start' : 'stop', source: 'cli', actor: 'import', requestedAt: now } as const);
  // With no list of old comments (webhooks keep none, and a reset clears it), the whole thread so far is old.
  if (!ledger) return { ...last, at: now };
  if (!control) return undefined;
  return { ...last, at: pending.length > 0 ? Math.min(requestedAt, live?.createdAt ?? requestedAt) : requestedAt };
}

function notesOn({ control, local }: PythonItem, live: Local | undefined): string[] {
  const notes = pullsOf(live).flatMap(({ workItem, tmuxTarget }) =>
    tmuxTarget && tmuxTarget !== live?.tmuxTarget
      ? [`${workItem.ref} now shares this session; its own, ${tmuxTarget}, is left alone`]
      : [],
  );
  if (live?.pullRequests.includes(undefined)) notes.push('an unreadable entry of pullRequests was left out');
  if (control?.command === 'start' && !local) notes.push('it was started but has no session here; start it again');
  return notes;
}
