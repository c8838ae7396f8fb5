import { setTimeout as sleep } from 'node:timers/promises';
import { type ActionOutcome, failed, succeeded } from '../../../libs/api/action-outcome.ts';
import { HOLD_EXPLANATIONS, type HoldReason } from '../../../libs/domain/message.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { readSession, type SessionFacts } from '../read-sessions.ts';
import { viewSession } from '../view-sessions.ts';

const START_WAIT_MS = 90_000;
const POLL_MS = 100;

/** The agent is up, and only busy. */
const BUSY: readonly HoldReason[] = ['working', 'dialog', 'draft', 'usage-limit', 'stalled'];
/** Waiting here would not end these. */
const BLOCKED: readonly HoldReason[] = ['capacity', 'tmux-away', 'runner-away', 'paused'];

interface Start {
  itemId: string;
  ref: string;
  /** The start message, which leaves the outbox once the agent runs or has been given up. */
  messageId: string | undefined;
  /** What to say if all goes well. */
  done: string;
}

export async function awaitStart(context: ServiceContext, start: Start): Promise<ActionOutcome> {
  const { itemId, ref, messageId, done } = start;
  const running = (facts: SessionFacts): ActionOutcome => {
    const { attachCommand } = viewSession(facts, context.config());
    const busy = facts.hold && BUSY.includes(facts.hold.reason) ? `; ${HOLD_EXPLANATIONS[facts.hold.reason]}` : '';
    return succeeded(`${ref}: ${done}${busy}`, ...(attachCommand ? [`Watch it with: ${attachCommand}`] : []));
  };
  const deadline = Date.now() + START_WAIT_MS;
  let isSettled = false;

  for (; ; await sleep(POLL_MS)) {
    const facts = await readSession(context, itemId);
    if (!facts || facts.wanted.status === 'closed') return failed(`${ref}: the session was closed while it started`);
    const giveUp = facts.record.givenUp.find(({ message }) => message.id === messageId);
    if (giveUp) return failed(`${ref}: the agent could not be started: ${giveUp.error}`);
    if (isSettled) return running(facts);

    const reason = facts.hold?.reason;
    // A give-up reaches the record through the inbox, so the record is read once more after that is empty.
    if (!facts.waiting.some(({ id }) => id === messageId)) isSettled = (await context.lanes.inbox.length(itemId)) === 0;
    else if (reason && BUSY.includes(reason)) return running(facts);
    const isBlocked = reason && BLOCKED.includes(reason) && (reason !== 'paused' || facts.wanted.status === 'paused');
    if (!isSettled && (isBlocked || Date.now() > deadline)) {
      const why = reason ? `, because ${HOLD_EXPLANATIONS[reason]}` : '';
      return failed(`${ref}: the start is queued and still waits${why}. Follow it with \`the-loop explain ${ref}\``);
    }
  }
}
