import { klona } from 'klona/json';
import { isReachable, type SessionState } from '../../../libs/domain/session-state.ts';
import { afterLook, afterSettling } from './attend.ts';
import { dropWithdrawn } from './batch.ts';
import { afterSending } from './deliver.ts';
import { afterAnswering } from './dialogs.ts';
import type { AnyDraft, Draft } from './draft.ts';
import { close, dropMessages, freshState, handOver, hibernate } from './end.ts';
import { finishInterrupt, isToInterrupt } from './interrupt.ts';
import { tellStanding } from './news.ts';
import { settleSlot } from './slots.ts';
import { spawn } from './spawn.ts';
import { isAction, type Next, type Observed, type Situation, type Step } from './step.ts';
import { fail, hold, whenDue } from './wait.ts';

/**
 * One step from the session that exists towards the one that is wanted. `observed` is the last step's action with its
 * result, or undefined at the start of a pass. Pure: it reads nothing but its arguments, and changes none of them.
 */
export function nextStep(state: SessionState, situation: Situation, observed?: Observed): Step {
  const draft: AnyDraft = { ...situation, state: klona(state), writes: [] };
  const next = route(draft, observed);
  const isAtRest = next !== 'reread' && !isAction(next);
  if (isAtRest && draft.state.runner === situation.runner) {
    settleSlot(draft);
    tellStanding(draft);
  }
  return { state: draft.state, waiting: draft.waiting, slot: draft.slot, writes: draft.writes, next };
}

/** A move and a stop come first, so neither is ever behind a held message. */
function route(draft: AnyDraft, observed: Observed | undefined): Next {
  const { state, wanted, record, runner } = draft;
  if (wanted.runner !== runner || state.runner !== runner) return handOver(draft, observed);
  const { removal } = record;
  // A reset or a cleanup holds, whatever has been started and stopped while the runner was away.
  if (removal && state.generation <= removal.generation && removal.generation < record.generation) {
    const isDone = state.phase === 'closed' && state.closedFor === removal.closing.at;
    return isDone ? beginAfresh(draft) : close(draft, removal.closing, observed);
  }
  if (wanted.status === 'closed') return close(draft, wanted.closing, observed);
  if (state.generation === record.generation && isOpen(draft)) return keepOpen(draft, observed);

  // A start may come before the last close was carried out. Unless that was to remove the checkout, we take it over.
  const earlier = wanted.earlierClosing ?? { reason: 'stop', at: 0 };
  if (state.phase !== 'closed' || (wanted.earlierClosing && state.closedFor !== earlier.at))
    return close(draft, { ...earlier, checkout: earlier.checkout === 'remove' ? 'remove' : 'keep' }, observed);
  return beginAfresh(draft);
}

function beginAfresh(draft: AnyDraft): Next {
  draft.state = freshState(draft.record.generation, draft.wanted, draft.state.home);
  return 'reread';
}

function isOpen(draft: AnyDraft): draft is Draft {
  return draft.state.phase !== 'closed';
}

function keepOpen(draft: Draft, observed: Observed | undefined): Next {
  const { state, wanted, abilities } = draft;
  if (!observed && (dropMessages(draft) > 0 || dropWithdrawn(draft))) return 'reread';
  if (state.phase === 'hibernating') return hibernate(draft, state.agent, observed);
  if (!isReachable(state) && !observed && isToInterrupt(draft)) finishInterrupt(draft, 'was-idle');
  if (!abilities)
    return whenDue(draft, () => fail(draft, 'spawn', `routing.harnesses has no "${state.harness}" any more`));

  if (!isReachable(state) || observed?.kind === 'create-session') {
    const isToAdopt = wanted.adopt && state.delivery.seq === 0 && state.phase === 'pending';
    if (observed || isToAdopt) return spawn(draft, observed);
    return whenDue(draft, () => (wanted.briefed ? spawn(draft, undefined) : hold(draft, 'briefing')));
  }
  if (!observed) return { kind: 'observe', agent: state.agent };
  if (observed.kind === 'observe') return afterLook(draft, state, observed.result);
  if (observed.kind === 'settle-pane') return afterSettling(draft, state, observed);
  if (observed.kind === 'answer-dialog' && state.phase === 'running') return afterAnswering(draft, state, observed);
  return afterSending(draft, state, observed);
}
