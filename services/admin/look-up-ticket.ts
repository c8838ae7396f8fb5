import { randomUUID } from 'node:crypto';
import type { FoundTicket } from '../../libs/domain/inbox/operator-events.ts';
import { ticketAnswerSchema } from '../../libs/domain/inbox/operator-events.ts';
import type { Ref } from '../../libs/domain/work-item.ts';
import { formatRef, refKey } from '../../libs/platform/refs.ts';
import { awaitAnswer } from '../../libs/queue/ask.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { ApiError } from './api-error.ts';

const ANSWER_WAIT_MS = 35_000;

/** Asks GitHub, by way of ingest, what a ref names now. */
export async function lookUpTicket(
  { store, lanes }: ServiceContext,
  ref: Ref,
  waitMs: number = ANSWER_WAIT_MS,
): Promise<FoundTicket> {
  const requestId = randomUUID();
  const transaction = store.transaction();
  lanes.lookups.append(transaction, refKey(ref), { kind: 'ticket', ref, requestId });
  await transaction.commit();
  const answer = await awaitAnswer(store, requestId, { answer: ticketAnswerSchema, waitMs: waitMs });
  if (!answer) throw new ApiError(504, `cannot look up ${formatRef(ref)}: the ingest service has not answered`);
  if ('error' in answer)
    throw new ApiError(answer.isPermanent ? 404 : 502, `cannot look up ${formatRef(ref)}: ${answer.error}`);
  if (answer.item.host !== ref.host)
    throw new ApiError(404, `${formatRef(ref)} is not on the GitHub of integrations.github.api.baseUrl`);
  return answer;
}
