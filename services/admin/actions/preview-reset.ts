import { combined, succeeded, warned } from '../../../libs/api/action-outcome.ts';
import { resettablePieces } from '../../../libs/domain/record.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { askRunner } from '../ask-runner.ts';
import { counted } from '../counted.ts';
import { readSession } from '../read-sessions.ts';
import { type ItemReset, nothingToReset, type Target } from './reset-item.ts';

/** What a reset would do. It changes and logs nothing. */
export async function previewReset(context: ServiceContext, target: Target): Promise<ItemReset> {
  const ref = formatRef(target.ref);
  const pieces = target.known ? resettablePieces(target.known.record) : [];
  if (!target.known || pieces.length === 0) return nothingToReset(ref);
  const { itemId, record } = target.known;
  // The stored state, even an earlier session's, is what has the agent and the checkout.
  const [facts, state] = await Promise.all([readSession(context, itemId), context.store.sessions.get(itemId)]);

  const lines: string[] = [];
  const warnings: string[] = [];
  if (state?.agent) lines.push('would end a live session');
  if (facts?.waiting.length) lines.push(`would discard ${counted(facts.waiting.length, 'queued message')}`);
  if (record.givenUp.length > 0) lines.push(`would discard ${counted(record.givenUp.length, 'given-up message')}`);
  if (state?.checkout) {
    lines.push(`would remove the workspace checkout ${state.checkout.path}`);
    const answer = facts?.isRunnerAway
      ? undefined
      : await askRunner(context, state.runner, { kind: 'unsaved-work', itemId }).catch(() => undefined);
    if (answer) lines.push(...(answer.lines ?? []).map((work) => `would discard unsaved work: ${work}`));
    else warnings.push(`${ref}: its runner has not answered, so the checkout may hold uncommitted work`);
  }
  lines.push(`would remove ${pieces.join(', ')}`);
  return { ...combined(succeeded(...lines.map((line) => `${ref}: ${line}`)), warned(...warnings)), hadState: true };
}
