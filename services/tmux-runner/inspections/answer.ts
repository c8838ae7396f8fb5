import type { Inspection, InspectionResult, RunnerTask } from '../../../libs/domain/lookup.ts';
import { putAnswer } from '../../../libs/queue/ask.ts';
import { DONE, type Verdict, type Work } from '../../../libs/queue/consume.ts';
import { tmuxSocketOf } from '../../../libs/runtime/state-paths.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { ownerOf, whoseIs } from '../checkout/of-session.ts';
import { doProcessTask } from '../process/tasks.ts';
import type { Runner } from '../runner.ts';
import { offerShell } from '../session/shell.ts';
import { capturePane, listPanes } from '../tmux/panes.ts';

/** Nobody waits longer than this for an answer. */
const SHELF_LIFE_MS = 60_000;

/** An inspection changes nothing. The process's tasks share the lane, and never grow stale. */
export async function answerInspection(
  runner: Runner,
  { head, transaction }: Work<RunnerTask>,
  stopping: AbortSignal,
): Promise<Verdict> {
  const task = head.payload;
  if (task.kind === 'gate' || task.kind === 'changed-files' || task.kind === 'critic' || task.kind === 'mirror')
    return doProcessTask(runner, transaction, task, stopping);
  if (Date.now() - head.at < SHELF_LIFE_MS) {
    const result: InspectionResult =
      task.kind === 'shell' ? await answerShell(runner, task.itemId) : { lines: (await inspect(runner, task)) ?? null };
    putAnswer(transaction, task.requestId, result);
  }
  return DONE;
}

function answerShell(runner: Runner, itemId: string): Promise<InspectionResult> {
  return offerShell(runner, itemId).then(
    (id) => ({ lines: id ? [id] : null }),
    (error: unknown) => ({ lines: null, error: errorText(error) }),
  );
}

async function inspect(runner: Runner, { kind, itemId }: Inspection): Promise<string[] | undefined> {
  const { store, servers, config, checkouts } = runner;
  const home = (await store.sessions.get(itemId))?.home;
  if (kind === 'unsaved-work') {
    const record = await store.records.get(itemId);
    if (!record || !home?.checkout) return undefined;
    return checkouts.unsavedWork(
      await ownerOf(whoseIs(runner, itemId, record.item), record.item, home),
      home.checkout.path,
    );
  }
  const { tmux } = servers.at(tmuxSocketOf(config(), home ?? {}));
  const listing = home?.tmuxName ? await listPanes(tmux, home.tmuxName) : undefined;
  const pane =
    listing?.outcome === 'listed' ? listing.panes.find(({ owner, epoch }) => owner === itemId && epoch) : undefined;
  return pane && capturePane(tmux, pane, '');
}
