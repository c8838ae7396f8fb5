import { klona } from 'klona/json';
import { type Message, traceOf } from '../../../libs/domain/message.ts';
import {
  type Agent,
  type Batch,
  batchOf,
  isReachable,
  type ReachableState,
} from '../../../libs/domain/session-state.ts';
import { isNoUsage } from '../../../libs/domain/usage.ts';
import { traceFields } from '../../../libs/event-log/audit-event.ts';
import type { Pane } from '../tmux/panes.ts';
import { type AnyDraft, agentFields, type Draft, deliverable, log, report, take, whyWithdrawn } from './draft.ts';
import { notePrompts } from './news.ts';
import type { Situation, Traces } from './step.ts';

/** A longer message still goes in whole, alone. */
const BATCH_LIMIT_CHARACTERS = 100_000;
const FRAME_CHARACTERS = 500;
const UNCONFIRMED_COMMENTS = 20;

/** A batch under the next number. `begin` makes it the one in flight. */
export function newBatch({ state, newId }: Draft, purpose: Batch['purpose'], via: Batch['via'], size: number): Batch {
  return { id: newId, seq: state.delivery.seq + 1, size, purpose, via };
}

export function begin(state: ReachableState, batch: Batch): Batch {
  state.delivery.seq = batch.seq;
  state.batch = batch;
  return batch;
}

/** The briefing if the agent lacks it, or else the waiting messages that fit. */
export function nextBatch(draft: Draft, isBriefed: boolean, via: Batch['via']): Batch {
  const messages = deliverable(draft);
  if (!isBriefed) return newBatch(draft, 'briefing', via, messages[0]?.kind === 'start' ? 1 : 0);
  if (messages.length === 0) return newBatch(draft, 'wake', via, 0);
  // Attempts already spent are the first message's, and must not be charged to those behind it.
  if (draft.state.delivery.failure) return newBatch(draft, 'messages', via, 1);
  return newBatch(draft, 'messages', via, Math.max(countThatFit(messages, BATCH_LIMIT_CHARACTERS), 1));
}

export function countThatFit(messages: readonly Message[], characters: number): number {
  let room = characters;
  const firstTooMany = messages.findIndex(({ text }) => {
    room -= text.length + FRAME_CHARACTERS;
    return room < 0;
  });
  return firstTooMany < 0 ? messages.length : firstTooMany;
}

/** Drops a batch that may or may not have arrived. Its members go again, under a new number, labelled. */
export function abandonBatch({ state, waiting }: AnyDraft): void {
  if (!isReachable(state) || !state.batch) return;
  const last = waiting.slice(0, state.batch.size).at(-1);
  // A retry takes one message, and those behind it keep their label.
  if (last) state.delivery.redeliverThrough = Math.max(last.ordinal, state.delivery.redeliverThrough ?? 0);
  state.batch = undefined;
}

/** Drops the message at the head if it was withdrawn, unless it is already on its way in. */
export function dropWithdrawn(draft: Draft): boolean {
  const [head] = draft.waiting;
  const reason = head && !batchOf(draft.state)?.size ? whyWithdrawn(draft, head) : undefined;
  if (!head || !reason) return false;
  log(draft, 'dispatch.dropped', { ...traceFields(head), reason });
  if (reason === 'unauthorized-actor') report(draft, { kind: 'dropped', messages: [traceOf(head)], reason });
  draft.state.delivery.failure = undefined;
  take(draft, 1);
  return true;
}

/** An adopted agent was started without our hooks. */
export function givesReceipts({ abilities }: Situation, agent: Agent): boolean {
  return abilities?.hasHooks === true && (agent.mode !== 'adopted' || agent.signals !== undefined);
}

/** The id on the batch's last line proves that all of it arrived. A start has no line. */
export function hasReceipt({ waiting }: Situation, { signals }: Agent, batch: Batch): boolean {
  const last = waiting.slice(0, batch.size).findLast(({ kind }) => kind !== 'start');
  return signals?.receipts.includes(last?.id ?? batch.id) ?? false;
}

/** The agent has the batch. */
export function acknowledge(draft: AnyDraft, state: ReachableState, batch: Batch): void {
  const { agent, conversation, delivery } = state;
  const messages = take(draft, batch.size);
  for (const message of messages) {
    log(draft, 'dispatch.succeeded', {
      ...traceFields(message),
      harness: state.harness,
      via: batch.via,
      latency_ms: draft.now - message.acceptedAt,
      redelivered: message.ordinal <= (delivery.redeliverThrough ?? 0) || undefined,
    });
  }
  const told = messages.filter(({ kind }) => kind !== 'start');
  const isTurn = batch.purpose === 'briefing' || told.length > 0;
  if (messages.length > 0) report(draft, { kind: 'delivered', messages: messages.map(traceOf), isTurn });
  // A paste lies in the terminal until it is read, and nothing tells us when that is.
  if (batch.via === 'paste' && isTurn && !givesReceipts(draft, agent)) {
    const comments = [...(agent.unconfirmed?.comments ?? []), ...messages.flatMap(({ comment }) => comment ?? [])];
    agent.unconfirmed = { lastId: told.at(-1)?.id ?? batch.id, comments: comments.slice(-UNCONFIRMED_COMMENTS) };
  }
  if (state.phase === 'running') state.deliveredAt = draft.now;
  if (isTurn || batch.via === 'argv') Object.assign(conversation, { turnError: undefined, toldTurnError: undefined });
  if (isTurn || batch.via === 'argv' || batch.purpose === 'wake') notePrompts(draft, agent, batch, messages);
  const entries = told.map(({ heading, text, writtenAt, id, place, comment }) => ({
    heading,
    text,
    writtenAt,
    source: { id, place, comment },
  }));
  if (entries.length > 0) draft.writes.push({ kind: 'remember', entries });

  if (batch.purpose === 'briefing') {
    agent.briefed = true;
    conversation.id = agent.signals?.conversationId ?? agent.conversationId;
    if (conversation.resumeFailed) report(draft, { kind: 'conversation-lost' });
    conversation.resumeFailed = undefined;
  }
  state.batch = undefined;
  // Attempts belong to messages. A briefing that carried none must not refill their budget.
  if (messages.length > 0) delivery.failure = undefined;
  if (batch.purpose !== 'continue') delivery.hold = undefined;
}

/** Takes in what the agent's hooks have said, and reports what it has used since the last look. */
export function readTraces(draft: AnyDraft, { signals, metered, pushed }: Traces = {}): void {
  const { state } = draft;
  if (!('agent' in state)) return;
  const { agent, conversation } = state;
  agent.signals = klona(signals) ?? agent.signals;
  if (agent.briefed && signals?.conversationId && signals.conversationId !== conversation.id) {
    conversation.id = signals.conversationId;
    log(draft, 'session.conversation_changed', agentFields(state));
  }
  if (state.home.checkout && pushed?.length) state.home.checkout.pushed = pushed;
  conversation.meter = metered?.meter ?? conversation.meter;
  if (metered && !isNoUsage(metered.usage)) report(draft, { kind: 'used', usage: metered.usage });
}

/** Before an agent is written off: reads its last traces, and acknowledges the batch in flight, and says so, if there is proof that it arrived. */
export function acknowledgeIfArrived(draft: AnyDraft, pane: Pane | undefined, traces: Traces | undefined): boolean {
  readTraces(draft, traces);
  const { state } = draft;
  if (!traces || !isReachable(state) || !state.batch) return false;
  const { agent, batch } = state;

  let hasArrived = batch.via === 'paste' && pane?.batch === batch.id && pane.enters > 0;
  if (batch.via === 'mailbox') hasArrived = traces.mail === 'read';
  else if (givesReceipts(draft, agent)) hasArrived = hasReceipt(draft, agent, batch);
  else if (batch.via === 'argv' && agent.hasLasted && pane?.exitStatus === '0') {
    // It did what its prompt asked, and left.
    const running = { ...state, phase: 'running', doing: { name: 'starting', since: draft.now } } as const;
    draft.state = running;
    acknowledge(draft, running, batch);
    return true;
  }
  if (hasArrived) acknowledge(draft, state, batch);
  return hasArrived;
}
