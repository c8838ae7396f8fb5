import { type ActionOutcome, failed, succeeded } from '../../../libs/api/action-outcome.ts';
import type { WakeRequest } from '../../../libs/api/requests.ts';
import { HOLD_EXPLANATIONS } from '../../../libs/domain/message.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { askDispatcher } from '../ask-dispatcher.ts';
import { findWorkItem } from '../find-work-item.ts';
import { awaitSession } from './await-session.ts';
import { wordRefusal } from './word-refusal.ts';

/** Answers once the agent has a pane to attach to. */
export async function wakeSession(context: ServiceContext, request: WakeRequest): Promise<ActionOutcome> {
  const { itemId, record } = await findWorkItem(context.store, { role: 'operator' }, request.ref);
  const ref = formatRef(record.item);
  const askedAt = Date.now();
  const result = await askDispatcher(context, itemId, { action: { verb: 'wake' }, actor: request.actor });
  if (result.effect === 'rejected') return wordRefusal(ref, result.reason);
  const asleep = (why: string): ActionOutcome => failed(`${ref}: its agent has not woken: ${why}`);

  const outcome = await awaitSession(context, itemId, ({ state, hold, isRunnerAway }) => {
    const phase = state?.agent?.phase;
    if (phase === 'launched' || phase === 'running') return succeeded(`${ref}: awake`);
    if (isRunnerAway) return asleep(HOLD_EXPLANATIONS['runner-away']);
    if (state?.failure && state.failure.at >= askedAt) return asleep(state.failure.error);
    if (state?.activity === 'dead') return asleep(`it is dead; run \`the-loop sessions start --work-item ${ref}\``);
    return hold?.reason === 'tmux-away' || hold?.reason === 'capacity'
      ? asleep(HOLD_EXPLANATIONS[hold.reason])
      : undefined;
  });
  return outcome ?? asleep(`\`the-loop explain ${ref}\` says what it waits for`);
}
