import { setTimeout as sleep } from 'node:timers/promises';
import { type ActionOutcome, combined, failed, succeeded } from '../../../libs/api/requests.ts';
import type { Settings } from '../../../libs/config/settings.ts';
import { type CloseReport, closeReportSchema } from '../../../libs/domain/checkout.ts';
import { HOLD_EXPLANATIONS, type HoldReason } from '../../../libs/domain/message.ts';
import { awaitAnswer } from '../../../libs/queue/ask.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { counted } from '../api.ts';
import { readSession, type SessionFacts } from './facts.ts';
import { viewSession } from './view.ts';

const WAIT_MS = 60_000;
const POLL_MS = 100;

/** Reads an open session until `judge` has an outcome. Undefined when it closes or the time is up. */
export async function awaitSession(
  context: ServiceContext,
  itemId: string,
  judge: (facts: SessionFacts) => ActionOutcome | undefined,
): Promise<ActionOutcome | undefined> {
  for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await sleep(POLL_MS)) {
    const facts = await readSession(context, itemId);
    if (!facts || facts.wanted.status === 'closed') return undefined;
    const outcome = judge(facts);
    if (outcome) return outcome;
  }
  return undefined;
}

const START_WAIT_MS = 90_000;

/** The agent is up, and only busy. */
const BUSY: readonly HoldReason[] = ['working', 'dialog', 'draft', 'usage-limit', 'stalled'];
/** Waiting here would not end these. */
const BLOCKED: readonly HoldReason[] = ['capacity', 'tmux-away', 'disk-full', 'runner-away', 'paused'];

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

/** Ending an agent and removing a large checkout take a while. */
const REPORT_WAIT_MS = 60_000;
const AWAY_WAIT_MS = 1000;

/** Undefined when the runner has not answered. It closes the session when it is back. */
export async function awaitClose(
  context: ServiceContext,
  itemId: string,
  followUp: string,
): Promise<CloseReport | undefined> {
  const isAway = (await readSession(context, itemId))?.isRunnerAway;
  const waitMs = isAway ? AWAY_WAIT_MS : REPORT_WAIT_MS;
  return awaitAnswer(context.store, followUp, { answer: closeReportSchema, waitMs });
}

/** A line for each thing that the runner did. */
export function wordClose(ref: string, report: CloseReport | undefined, settings: Settings): ActionOutcome {
  if (!report) return failed(`${ref}: its runner has not answered, and will close the session when it is back`);
  const { wasLive, tmux, tmuxLeftAs, setAsideAs, checkout, checkoutPath, unsaved, dropped, errors } = report;
  const lines: string[] = [];
  if (wasLive) {
    const isSpared = tmux === 'kept' && !settings.tmux.killHarnessOnClose;
    lines.push(isSpared ? 'left the agent running (routing.tmux.killHarnessOnClose is off)' : 'ended a live session');
  }
  if (tmuxLeftAs) lines.push(`left the panes that a person opened, in the tmux session ${tmuxLeftAs}`);
  else if (tmux !== 'absent')
    lines.push(tmux === 'kept' ? 'kept the tmux session for reading' : 'removed the tmux session');
  if (dropped > 0) lines.push(`discarded ${counted(dropped, 'queued message')}`);
  if (checkout === 'removed') lines.push(`removed the workspace checkout ${checkoutPath}`);
  if (setAsideAs) lines.push(`it is set aside; \`the-loop checkouts recover ${setAsideAs}\` brings it back`);
  if (checkout === 'kept' || checkout === 'kept-unsaved') lines.push(`kept the checkout ${checkoutPath}`);
  lines.push(...unsaved.map((work) => `it holds unsaved work: ${work}`));
  return combined(
    succeeded(...lines.map((line) => `${ref}: ${line}`)),
    ...errors.map((error) => failed(`${ref}: ${error}`)),
  );
}
