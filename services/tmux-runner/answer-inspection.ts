import type { Inspection, InspectionResult } from '../../libs/domain/inspection.ts';
import { putAnswer } from '../../libs/queue/ask.ts';
import { AGAIN, type DrainResult } from '../../libs/queue/drain-lane.ts';
import { doProcessTask } from './process/do-task.ts';
import type { Runner } from './runner.ts';
import { capturePane, listPanes } from './tmux/panes.ts';

/** Nobody waits longer than this for an answer. */
const SHELF_LIFE_MS = 60_000;

/** An inspection changes nothing. The process's tasks share the lane, and never grow stale. */
export async function answerInspection(runner: Runner): Promise<DrainResult> {
  const lane = runner.lanes.inspections(runner.name);
  const [entry] = await lane.peek(runner.name, 1);
  if (!entry) return 'done';
  const transaction = runner.store.transaction();
  lane.ack(transaction, runner.name, [entry]);
  const task = entry.payload;
  if (task.kind === 'gate' || task.kind === 'changed-files' || task.kind === 'mirror') {
    await doProcessTask(runner, transaction, task);
  } else if (Date.now() - entry.at < SHELF_LIFE_MS) {
    const result: InspectionResult = { lines: (await inspect(runner, task)) ?? null };
    putAnswer(transaction, task.requestId, result);
  }
  await transaction.commit();
  return AGAIN;
}

async function inspect(
  { store, tmux, checkouts }: Runner,
  { kind, itemId }: Inspection,
): Promise<string[] | undefined> {
  const state = await store.sessions.get(itemId);
  if (kind === 'unsaved-work') return state?.checkout && checkouts?.unsavedWork(state.checkout);
  const listing = state?.tmuxName ? await listPanes(tmux, state.tmuxName) : undefined;
  const pane =
    listing?.outcome === 'listed' ? listing.panes.find(({ owner, epoch }) => owner === itemId && epoch) : undefined;
  return pane && capturePane(tmux, pane, '');
}
