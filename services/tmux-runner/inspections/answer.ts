import type { Inspection, InspectionResult, RunnerTask } from '../../../libs/domain/lookup.ts';
import { agentOf } from '../../../libs/domain/session-state.ts';
import { putAnswer } from '../../../libs/queue/ask.ts';
import { DONE, type Verdict, type Work } from '../../../libs/queue/consume.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { ownerOf, whoseIs } from '../checkout/of-session.ts';
import { doProcessTask } from '../process/tasks.ts';
import type { Runner } from '../runner.ts';
import { maskFor } from '../session/mask.ts';
import { offerShell } from '../session/shell.ts';
import { readDiff } from './diff.ts';
import { readScreen } from './screen.ts';
import { readTranscript } from './transcript.ts';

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
  if (Date.now() - head.at < SHELF_LIFE_MS) putAnswer(transaction, task.requestId, await inspect(runner, task));
  return DONE;
}

async function inspect(
  runner: Runner,
  { kind, itemId, inColour = false, cursor = {} }: Inspection,
): Promise<InspectionResult> {
  const failure = (error: unknown): InspectionResult => ({ lines: null, error: errorText(error) });
  if (kind === 'shell') return offerShell(runner, itemId).then((id) => ({ lines: id ? [id] : null }), failure);
  const [record, stored] = await Promise.all([runner.store.records.get(itemId), runner.store.sessions.get(itemId)]);
  if (!record || !stored) return { lines: null };
  const { home } = stored;
  const whose = whoseIs(runner, itemId, record.item);
  const mask = maskFor(whose, agentOf(stored)?.tokenHash);
  const maskedFailure = (error: unknown): InspectionResult => failure(mask(errorText(error)));
  switch (kind) {
    case 'unsaved-work': {
      const unsaved =
        home.checkout && runner.checkouts.unsavedWork(await ownerOf(whose, record.item, home), home.checkout.path);
      return { lines: (await unsaved) ?? null };
    }
    case 'screen':
      return { lines: (await readScreen(whose, home, inColour, mask)) ?? null };
    case 'transcript':
      if (stored.generation !== record.generation) return { lines: null };
      return readTranscript(whose, stored, cursor, mask).then(
        (transcript) => ({ lines: null, transcript }),
        maskedFailure,
      );
    case 'diff':
      return readDiff(whose, record, home, cursor, mask).then((diff) => ({ lines: null, diff }), maskedFailure);
  }
}
