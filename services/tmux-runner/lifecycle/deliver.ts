import { MAIL_LIMIT_CHARACTERS } from '../../../libs/agents/types.ts';
import type { Batch, ReachableState } from '../../../libs/domain/session-state.ts';
import { hasDialog } from '../../../libs/domain/session-state.ts';
import { backoffMs } from '../../../libs/queue/consume.ts';
import { looksFramed } from '../../../libs/text/marker.ts';
import {
  abandonBatch,
  acknowledge,
  begin,
  countThatFit,
  dropWithdrawn,
  givesReceipts,
  hasReceipt,
  newBatch,
  nextBatch,
} from './batch.ts';
import { type Draft, deliverable } from './draft.ts';
import type { Live, Next, Observed } from './step.ts';
import { fail, hold, isBackingOff, rest } from './wait.ts';

/** Usage limits last hours, so tries to go on are this many times further apart than retries. */
const LIMIT_BACKOFF_FACTOR = 4;
const FIRST_PROMPT_TIMEOUT_MS = 20_000;
/** Some terminals ignore Enter for a moment after a paste. */
const ENTER_AGAIN_AFTER_MS = 1500;
const MOST_ENTERS = 3;
const RECEIPT_TIMEOUT_MS = 30_000;

/** Moves the batch in flight along, or starts the next. There is never more than one. */
export function deliver(draft: Draft, state: ReachableState, live: Live): Next {
  const { agent } = state;
  const { observation } = live;
  if (state.batch) return follow(draft, state, live, state.batch);

  // What the agent's hooks have just said can withdraw a message.
  if (dropWithdrawn(draft)) return 'reread';
  const [head] = deliverable(draft);
  const limit = state.phase === 'running' && state.doing.name === 'usage-limited' ? state.doing : undefined;
  if (limit && observation.state === 'idle' && draft.wanted.status === 'active') {
    const pause = LIMIT_BACKOFF_FACTOR * backoffMs(draft.settings.retryDelaySeconds, limit.probes + 1);
    if (draft.now < (observation.limitedAt ?? 0) + pause) return hold(draft, 'usage-limit');
    limit.probes += 1;
    return paste(draft, state, live, begin(state, newBatch(draft, 'continue', 'paste', 0)));
  }
  if (!head || limit) return rest(draft);
  if (isBackingOff(draft)) return hold(draft, 'retry');
  // A start only asks for a running agent, so it has nothing to say to one.
  if (head.kind === 'start' && agent.briefed && state.phase === 'running')
    return confirm(draft, state, begin(state, newBatch(draft, 'messages', 'paste', 1)));
  if (observation.state === 'idle')
    return paste(draft, state, live, begin(state, nextBatch(draft, agent.briefed, 'paste')));
  const takesMail = agent.briefed && givesReceipts(draft, agent) && draft.abilities?.takesMail;
  return observation.state === 'working' && takesMail ? mail(draft, state) : hold(draft, observation.state);
}

function confirm(draft: Draft, state: ReachableState, batch: Batch): Next {
  acknowledge(draft, state, batch);
  return 'reread';
}

function follow(draft: Draft, state: ReachableState, live: Live, batch: Batch): Next {
  const { observation } = live;
  if (batch.via === 'mailbox') return followMail(draft, state, live, batch);
  const isConfirmed = givesReceipts(draft, state.agent)
    ? hasReceipt(draft, state.agent, batch)
    : batch.via === 'argv' && observation.state === 'idle';
  if (isConfirmed) return confirm(draft, state, batch);
  const isSubmitted = batch.via === 'argv' || (live.pane.batch === batch.id && live.pane.enters > 0);
  if (live.isDiskFull && isSubmitted && givesReceipts(draft, state.agent)) {
    // The agent may have it, and be unable to say so. The wait for its receipt begins when there is room.
    batch.sentAt = draft.now;
    return hold(draft, 'disk-full');
  }
  if (batch.via === 'paste') return isBackingOff(draft) ? hold(draft, 'retry') : paste(draft, state, live, batch);

  if (observation.state !== 'idle') return hold(draft, observation.state);
  if (state.phase !== 'running' || draft.now - Math.max(state.doing.since, batch.sentAt ?? 0) < FIRST_PROMPT_TIMEOUT_MS)
    return hold(draft, 'receipt');
  const next = fail(draft, 'delivery', 'the agent started, but did not take the prompt on its command line');
  state.batch = undefined;
  return next;
}

function paste(draft: Draft, state: ReachableState, live: Live, batch: Batch): Next {
  const { pane, observation } = live;
  if (pane.batch === batch.id) return submit(draft, state, live, batch);
  if (observation.state !== 'idle') return hold(draft, observation.state);
  return { kind: 'paste', agent: state.agent, pane, batch, submit: !draft.abilities?.submitDelayMs };
}

/** The text is in the pane and is never pasted again while it may still be there. What is left is its Enter. */
function submit(draft: Draft, state: ReachableState, { pane, observation }: Live, batch: Batch): Next {
  batch.sentAt ??= draft.now;
  const waited = draft.now - batch.sentAt;
  const enter = { kind: 'press-enter', agent: state.agent, pane, batch } as const;
  const delayMs = draft.abilities?.submitDelayMs ?? 0;
  if (pane.enters === 0) return waited < delayMs ? { againAt: batch.sentAt + delayMs } : enter;
  if (!givesReceipts(draft, state.agent)) return confirm(draft, state, batch);
  // `draft` means that no turn is running and the input box is showing, so this Enter can answer no dialog.
  if (observation.state === 'draft' && looksFramed(observation.draft ?? '') && pane.enters < MOST_ENTERS) {
    return waited < ENTER_AGAIN_AFTER_MS * pane.enters ? hold(draft, 'receipt') : enter;
  }
  if (waited < RECEIPT_TIMEOUT_MS) return hold(draft, 'receipt');
  if (observation.state !== 'idle') return hold(draft, observation.state);
  const next = fail(draft, 'delivery', 'the message left the input box, but the agent never confirmed it');
  abandonBatch(draft);
  return next;
}

/** Lets people steer a running turn. CI output and long messages wait for its end. */
function mail(draft: Draft, { agent }: ReachableState): Next {
  const messages = deliverable(draft);
  const firstOther = messages.findIndex(({ kind }) => kind !== 'comment' && kind !== 'operator');
  const size = countThatFit(firstOther < 0 ? messages : messages.slice(0, firstOther), MAIL_LIMIT_CHARACTERS);
  if (size === 0) return hold(draft, 'working');
  return { kind: 'open-mail', agent, batch: newBatch(draft, 'messages', 'mailbox', size) };
}

function followMail(draft: Draft, state: ReachableState, { observation, mail }: Live, batch: Batch): Next {
  const { agent } = state;
  const isTurnOver = observation.state === 'idle' || observation.state === 'draft';
  if (mail === 'read' || (mail === 'taken' && isTurnOver)) {
    draft.writes.push({ kind: 'remove-mail', agent, batch });
    return confirm(draft, state, batch);
  }
  if (mail === 'none' || (mail === 'queued' && (isTurnOver || hasDialog(agent))))
    return { kind: 'withdraw-mail', agent, batch };
  if (mail) return hold(draft, observation.state === 'dialog' ? 'dialog' : 'working');
  // The config has since given the harness a driver with no mailbox.
  abandonBatch(draft);
  return 'reread';
}

/** What came of an action that `deliver` asked for. */
export function afterSending(draft: Draft, state: ReachableState, observed: Observed): Next {
  switch (observed.kind) {
    case 'paste':
    case 'press-enter':
      return afterPaste(draft, state, observed);
    case 'open-mail':
      if (observed.result === undefined) return hold(draft, 'working');
      return { kind: 'post-mail', agent: state.agent, batch: begin(state, observed.batch), text: observed.result };
    case 'post-mail':
      return hold(draft, 'working');
    case 'withdraw-mail':
      if (observed.result === 'withdrawn') state.batch = undefined;
      return 'reread';
    default:
      return 'reread';
  }
}

function afterPaste(draft: Draft, state: ReachableState, observed: Observed<'paste' | 'press-enter'>): Next {
  const { result } = observed;
  if (result.outcome === 'pasted' || result.outcome === 'duplicate') {
    if (observed.kind === 'press-enter') return 'reread';
    state.batch = { ...observed.batch, sentAt: draft.now };
    return observed.submit && !givesReceipts(draft, state.agent) ? confirm(draft, state, state.batch) : 'reread';
  }
  if (result.outcome === 'failed') return fail(draft, 'delivery', result.error);
  if (result.outcome === 'changed') return hold(draft, 'receipt');
  if (result.outcome === 'ahead') state.delivery.seq = result.seq;
  // The text went in before this Enter, so the next look must settle whether the agent had it.
  else if (observed.kind === 'press-enter') return 'reread';
  // tmux said that nothing went in, so the members need no redelivery label.
  state.batch = undefined;
  return 'reread';
}
