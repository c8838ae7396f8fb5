import { type ActionOutcome, failed } from '../../libs/api/requests.ts';
import {
  type OperatorAction,
  type OperatorResult,
  operatorResultSchema,
  ticketAnswerSchema,
} from '../../libs/domain/inbox/operator-events.ts';
import type { FoundTicket } from '../../libs/domain/inbox/ticket-events.ts';
import { type Inspection, type InspectionResult, inspectionResultSchema } from '../../libs/domain/lookup.ts';
import type { Ref } from '../../libs/domain/work-item.ts';
import { formatRef, refKey } from '../../libs/platform/refs.ts';
import { ask } from '../../libs/queue/ask.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { ApiError } from './api.ts';

/** Longer than a killed worker's lock. */
const ANSWER_WAIT_MS = 15_000;
const LOOK_UP_WAIT_MS = 35_000;

const REFUSALS: Record<string, string> = {
  'no-session': 'it has no open session; `the-loop sessions start` makes one',
  'unknown-work-item': 'the-loop knows nothing of it',
  'nothing-to-resume': 'it has no session to resume',
  'spawn-policy': 'routing.spawnOnUnmatched is "never", so no session may start',
  'item-closed': 'the ticket is closed; reopen it first',
  'not-given-up': 'the message is no longer among the given-up ones',
  'no-other-runner': 'no other runner can take it; see `the-loop runners list`',
  stale: 'a newer command has been applied',
};

/** An operator's action takes its turn in the work item's inbox, so it cannot race with a delivery. */
export async function askDispatcher(
  { store, lanes }: ServiceContext,
  itemId: string,
  { requestId, ...request }: { action: OperatorAction; actor: string; found?: FoundTicket; requestId?: string },
): Promise<OperatorResult> {
  const event = { ...request, type: 'operator', actor: plainName(request.actor), at: Date.now() } as const;
  const result = await ask(store, {
    lane: lanes.inbox,
    key: itemId,
    requestId,
    payload: (requestId) => ({ ...event, requestId }),
    answer: operatorResultSchema,
    waitMs: ANSWER_WAIT_MS,
  });
  if (!result)
    throw new ApiError(504, 'the dispatcher has not answered; the request is queued and runs when it is back');
  if (result.reason === 'set-aside')
    throw new ApiError(500, 'the dispatcher failed on this request and set it aside; see `the-loop deliveries list`');
  return result;
}

/** An actor's name goes into prompts, comments and the log. */
export function plainName(actor: string): string {
  return actor.replace(/[^\p{L}\p{N}._-]+/gu, '_').slice(0, 64) || 'operator';
}

/** Why the dispatcher did nothing. */
export function wordRefusal(ref: string, reason: string | undefined = 'nothing was done'): ActionOutcome {
  return failed(`${ref}: ${REFUSALS[reason] ?? reason}`);
}

/** Undefined when the runner has not answered. */
export function askRunner(
  { store, lanes }: ServiceContext,
  runner: string,
  question: Omit<Inspection, 'requestId'>,
): Promise<InspectionResult | undefined> {
  return ask(store, {
    lane: lanes.inspections(runner),
    // Git may take long, and nothing else should wait for it.
    key: question.kind === 'diff' ? `${runner}/diff` : runner,
    isBulky: true,
    payload: (requestId) => ({ ...question, requestId }),
    answer: inspectionResultSchema,
    waitMs: ANSWER_WAIT_MS,
  });
}

/** Asks the tracker, by way of ingest, what a ref names now. */
export async function lookUpTicket(
  { store, lanes }: ServiceContext,
  ref: Ref,
  waitMs: number = LOOK_UP_WAIT_MS,
): Promise<FoundTicket> {
  const answer = await ask(store, {
    lane: lanes.lookups,
    key: refKey(ref),
    payload: (requestId) => ({ kind: 'ticket', ref, requestId }) as const,
    answer: ticketAnswerSchema,
    waitMs,
  });
  if (!answer) throw new ApiError(504, `cannot look up ${formatRef(ref)}: the ingest service has not answered`);
  if ('error' in answer)
    throw new ApiError(answer.isPermanent ? 404 : 502, `cannot look up ${formatRef(ref)}: ${answer.error}`);
  return answer;
}
