import type { DeliveryView } from '../../../libs/api/diagnosis.ts';
import type { FailureCause, Message } from '../../../libs/domain/message.ts';
import { HOLD_EXPLANATIONS } from '../../../libs/domain/message.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { readSessions, type SessionFacts } from '../sessions/facts.ts';

const EXCERPT_CHARACTERS = 200;

export const OVER_BUDGET = 'the work item is paused at a limit of its budget';

const CAUSE_EXPLANATIONS: Record<FailureCause, string> = {
  checkout: 'the checkout could not be made',
  spawn: 'the agent could not be started',
  occupied: 'something else holds its tmux session',
  delivery: 'the agent did not take it',
};

/** Every waiting or given-up message. */
export async function listDeliveries(context: ServiceContext): Promise<DeliveryView[]> {
  return (await readSessions(context, await context.store.records.where('started'))).flatMap(deliveriesOf);
}

export function deliveriesOf({ ref, record, wanted, state, waiting, hold }: SessionFacts): DeliveryView[] {
  const about = ({ id, comment, heading, text, acceptedAt }: Message) => ({
    id,
    workItem: ref,
    link: comment?.url ?? record.item.url,
    heading,
    excerpt: excerptOf(text),
    acceptedAt: new Date(acceptedAt).toISOString(),
  });
  const givenUp = record.givenUp.map(
    ({ message, cause, attempts, error }): DeliveryView => ({
      ...about(message),
      state: 'given-up',
      reason: cause,
      explanation: CAUSE_EXPLANATIONS[cause],
      attempts,
      lastError: error,
    }),
  );
  const held = waiting.map((message, position): DeliveryView => {
    const isPaused = message.ordinal > (wanted.heldAfter ?? Number.POSITIVE_INFINITY);
    // A runner's `paused` is out of date for a message that the record lets through.
    const reason = isPaused ? 'paused' : hold?.reason === 'paused' ? undefined : hold?.reason;
    const failure = position < Math.max(state?.batch?.size ?? 0, 1) ? state?.failure : undefined;
    const explanation = reason ? HOLD_EXPLANATIONS[reason] : 'it is on its way';
    return {
      ...about(message),
      state: 'waiting',
      reason: reason ?? 'queued',
      explanation: isPaused && wanted.isOverBudget ? OVER_BUDGET : explanation,
      attempts: failure?.attempts ?? 0,
      lastError: failure?.error ?? null,
    };
  });
  return [...givenUp, ...held];
}

function excerptOf(text: string): string {
  const characters = [
    ...text
      .slice(0, 4 * EXCERPT_CHARACTERS)
      .replace(/\s+/g, ' ')
      .trim(),
  ];
  return characters.slice(0, EXCERPT_CHARACTERS).join('') + (characters.length > EXCERPT_CHARACTERS ? '…' : '');
}
