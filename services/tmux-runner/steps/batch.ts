import { randomBytes } from 'node:crypto';
import type { Harness } from '../../../libs/agents/harness.ts';
import { type Message, type ThreadEntry, threadEntrySchema, traceOf } from '../../../libs/domain/message.ts';
import type { Agent, Batch } from '../../../libs/domain/session-state.ts';
import { traceFields } from '../../../libs/event-log/audit-event.ts';
import { keys } from '../../../libs/store/keys.ts';
import { createRenderer } from '../prompts/render.ts';
import type { Visit } from '../visit.ts';

/** A longer message still goes in whole, alone. */
const BATCH_LIMIT_CHARACTERS = 100_000;
const FRAME_CHARACTERS = 500;
const HISTORY_LENGTH = 50;

const NOTES = {
  messages: 'This session was restarted. Carry on with the work item.',
  wake: 'A person is attaching to this terminal. There is nothing new: do nothing, and wait for them.',
  continue: 'Your last turn stopped at a usage limit. Carry on from where you were.',
};

export function newId(): string {
  return randomBytes(6).toString('hex');
}

/** Gives the next number to a batch. It must be saved before it is sent. */
export function fixBatch(visit: Visit, purpose: Batch['purpose'], via: Batch['via'], size: number): Batch {
  visit.state.batch = { id: newId(), seq: ++visit.state.seq, size, purpose, via };
  return visit.state.batch;
}

/** The briefing if the agent lacks it, or else the waiting messages that fit. */
export function fixNextBatch(visit: Visit, isBriefed: boolean, via: Batch['via']): Batch {
  const { deliverable } = visit;
  if (!isBriefed) return fixBatch(visit, 'briefing', via, deliverable[0]?.kind === 'start' ? 1 : 0);
  if (deliverable.length === 0) return fixBatch(visit, 'wake', via, 0);
  // Attempts already spent are the first message's, and must not be charged to those behind it.
  if (visit.state.failure) return fixBatch(visit, 'messages', via, 1);
  return fixBatch(visit, 'messages', via, Math.max(countThatFit(deliverable, BATCH_LIMIT_CHARACTERS), 1));
}

export function countThatFit(messages: readonly Message[], characters: number): number {
  let room = characters;
  const firstTooMany = messages.findIndex(({ text }) => {
    room -= text.length + FRAME_CHARACTERS;
    return room < 0;
  });
  return firstTooMany < 0 ? messages.length : firstTooMany;
}

function membersOf(visit: Visit, { size }: Batch): Message[] {
  return visit.waiting.slice(0, size).map(({ payload }) => payload);
}

/** A start only asks for a running agent, so it has nothing to say to one. */
function spokenMembers(visit: Visit, batch: Batch): Message[] {
  return membersOf(visit, batch).filter(({ kind }) => kind !== 'start');
}

/** The id on the batch's last line, which proves that all of it arrived. */
export function receiptIdOf(visit: Visit, batch: Batch): string {
  return spokenMembers(visit, batch).at(-1)?.id ?? batch.id;
}

export async function renderBatch(visit: Visit, harness: Harness, batch: Batch): Promise<string> {
  const { store } = visit.runner;
  const renderer = createRenderer(visit.routing, visit.record.item, harness);
  if (batch.purpose === 'briefing') {
    const briefing = await store.briefings.get(visit.itemId);
    if (!briefing) throw new Error('the briefing is missing from Redis; stop the work item and start it again');
    const history = await store.redis.lrange(keys.history(visit.itemId), 0, -1);
    const told = history.map((stored) => threadEntrySchema.parse(JSON.parse(stored)));
    return renderer.briefing(batch.id, briefing, told, membersOf(visit, batch)[0]);
  }
  const messages = spokenMembers(visit, batch);
  if (messages.length === 0) return renderer.note(batch.id, NOTES[batch.purpose]);
  return messages.map((message) => renderer.message(message, isRedelivery(visit, message))).join('\n\n');
}

function isRedelivery({ state }: Visit, { ordinal }: Message): boolean {
  return ordinal <= (state.redeliverThrough ?? 0);
}

/** Drops a batch that may or may not have arrived. Its members go again, under a new number, labelled. */
export function abandonBatch(visit: Visit): void {
  const { state } = visit;
  if (state.batch) state.redeliverThrough = membersOf(visit, state.batch).at(-1)?.ordinal ?? state.redeliverThrough;
  state.batch = undefined;
}

/** The agent has the batch. */
export function acknowledge(visit: Visit, agent: Agent, batch: Batch): void {
  const { state, transaction } = visit;
  const messages = visit.take(batch.size);
  for (const message of messages) {
    visit.log('dispatch.succeeded', {
      ...traceFields(message),
      harness: state.harness,
      via: batch.via,
      latency_ms: Date.now() - message.acceptedAt,
      redelivered: isRedelivery(visit, message) || undefined,
    });
  }
  const isTurn = batch.purpose === 'briefing' || messages.some(({ kind }) => kind !== 'start');
  if (messages.length > 0) visit.report({ kind: 'delivered', messages: messages.map(traceOf), isTurn });
  state.deliveredAt = Date.now();
  if (isTurn || batch.via === 'argv') Object.assign(state, { turnError: undefined, toldTurnError: undefined });

  const told = messages.filter(({ kind }) => kind !== 'start').slice(-HISTORY_LENGTH);
  if (told.length > 0) {
    const entries = told.map(({ heading, text, writtenAt }): ThreadEntry => ({ heading, text, writtenAt }));
    const history = keys.history(visit.itemId);
    transaction.add('RPUSH', history, ...entries.map((entry) => JSON.stringify({ ...entry })));
    transaction.add('LTRIM', history, -HISTORY_LENGTH, -1);
  }

  if (batch.purpose === 'briefing') {
    agent.briefed = true;
    state.conversationId = agent.signals?.conversationId ?? agent.conversationId;
    if (state.resumeFailed) visit.report({ kind: 'conversation-lost' });
    state.resumeFailed = undefined;
  }
  state.batch = undefined;
  // Attempts belong to messages. A briefing that carried none must not refill their budget.
  if (messages.length > 0) state.failure = undefined;
  if (batch.purpose !== 'continue') state.hold = undefined;
}
