import type { Batch } from '../../../libs/domain/session-state.ts';
import { errorText } from '../../../libs/runtime/error-text.ts';
import { looksFramed } from '../../../libs/text/frame.ts';
import { type PasteResult, type PasteTarget, paste, pressEnter } from '../tmux/paste.ts';
import type { Next, Visit } from '../visit.ts';
import { abandonBatch, acknowledge, renderBatch } from './batch.ts';
import { fail } from './fail.ts';
import { hold } from './hold.ts';
import { forLineMode } from './line-mode.ts';
import { givesReceipts, type LiveAgent } from './live-agent.ts';

/** Some terminals ignore Enter for a moment after a paste. */
const ENTER_AGAIN_AFTER_MS = 1500;
const MOST_ENTERS = 3;
const RECEIPT_TIMEOUT_MS = 30_000;

export async function deliverByPaste(visit: Visit, live: LiveAgent, batch: Batch): Promise<Next> {
  const { pane, sessionName, harness, observation } = live;
  const target: PasteTarget = { pane, sessionName, batch, requireStillCursor: harness.hasHooks };
  if (pane.batch === batch.id) return afterPaste(visit, live, target, batch);
  if (observation.state !== 'idle') return hold(visit, observation.state);

  let text: string;
  try {
    text = await renderBatch(visit, harness, batch);
  } catch (error) {
    return fail(visit, 'delivery', errorText(error));
  }
  if (live.agent.readsLines) text = forLineMode(text);
  // The members are fixed durably first, so that a repeat after a crash is the same batch.
  await visit.save();
  const submit = harness.submitDelayMs === 0;
  const result = await paste(visit.runner.tmux, target, harness.pasteParts?.(text) ?? [text], submit);
  if (result.outcome !== 'pasted' && result.outcome !== 'duplicate') return notPasted(visit, result);
  batch.sentAt = Date.now();
  if (submit && !givesReceipts(live)) acknowledge(visit, live.agent, batch);
  return 'revisit';
}

/** The text is in the pane and is never pasted again while it may still be there. What is left is its submit. */
async function afterPaste(visit: Visit, live: LiveAgent, target: PasteTarget, batch: Batch): Promise<Next> {
  const { pane, harness, observation } = live;
  batch.sentAt ??= Date.now();
  const waited = Date.now() - batch.sentAt;
  const submit = async (): Promise<Next> => {
    const result = await pressEnter(visit.runner.tmux, target, pane.enters + 1);
    return result.outcome === 'pasted' || result.outcome === 'duplicate' ? 'revisit' : notPasted(visit, result);
  };

  if (pane.enters === 0)
    return waited < harness.submitDelayMs ? { againAt: batch.sentAt + harness.submitDelayMs } : submit();
  if (!givesReceipts(live)) {
    acknowledge(visit, live.agent, batch);
    return 'revisit';
  }
  // `draft` means that no turn is running and the input box is showing, so this Enter can answer no dialog.
  if (observation.state === 'draft' && looksFramed(observation.draft ?? '') && pane.enters < MOST_ENTERS) {
    return waited < ENTER_AGAIN_AFTER_MS * pane.enters ? hold(visit, 'receipt') : submit();
  }
  if (waited < RECEIPT_TIMEOUT_MS) return hold(visit, 'receipt');
  if (observation.state !== 'idle') return hold(visit, observation.state);
  const next = fail(visit, 'delivery', 'the message left the input box, but the agent never confirmed it');
  abandonBatch(visit);
  return next;
}

function notPasted(visit: Visit, result: PasteResult): Next {
  if (result.outcome === 'failed') return fail(visit, 'delivery', result.error);
  if (result.outcome === 'changed') return hold(visit, 'receipt');
  // tmux said that nothing went in, so the members need no redelivery label.
  if (result.outcome === 'ahead') visit.state.seq = result.seq;
  visit.state.batch = undefined;
  return 'revisit';
}
