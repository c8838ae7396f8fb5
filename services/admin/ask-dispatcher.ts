import { randomUUID } from 'node:crypto';
import {
  type FoundTicket,
  type OperatorAction,
  type OperatorResult,
  operatorResultSchema,
} from '../../libs/domain/inbox/operator-events.ts';
import { awaitAnswer } from '../../libs/queue/ask.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { ApiError } from './api-error.ts';

/** Longer than a killed dispatcher's lock. */
const ANSWER_WAIT_MS = 15_000;

/** An operator's action takes its turn in the work item's inbox, so it cannot race with a delivery. */
export async function askDispatcher(
  { store, lanes }: ServiceContext,
  itemId: string,
  request: { action: OperatorAction; actor: string; found?: FoundTicket },
): Promise<OperatorResult> {
  const requestId = randomUUID();
  // The name goes into prompts, comments and the log.
  const actor = request.actor.replace(/[^\p{L}\p{N}._-]+/gu, '_').slice(0, 64) || 'operator';
  const transaction = store.transaction();
  lanes.inbox.append(transaction, itemId, { ...request, type: 'operator', requestId, actor, at: Date.now() });
  await transaction.commit();
  const result = await awaitAnswer(store, requestId, { answer: operatorResultSchema, waitMs: ANSWER_WAIT_MS });
  if (!result)
    throw new ApiError(504, 'the dispatcher has not answered; the request is queued and runs when it is back');
  return result;
}
