import { z } from 'zod';
import {
  type ActionOutcome,
  type CommentOutcome,
  commentOutcomeSchema,
  failed,
  type LinkRequest,
  linkRequestSchema,
  succeeded,
} from '../../../libs/api/requests.ts';
import { type Notice, type PostResult, postResultSchema } from '../../../libs/domain/notice.ts';
import { placeOf } from '../../../libs/domain/work-item.ts';
import { formatRef, parseRef, refKey } from '../../../libs/platform/refs.ts';
import { ask, awaitAnswer } from '../../../libs/queue/ask.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { type Api, ApiError, forAgents, refQuery, takes } from '../api.ts';
import { askDispatcher, lookUpTicket, wordRefusal } from '../ask.ts';
import type { Caller } from '../authenticate.ts';
import { findLinkedPull, findWorkItem } from '../work-items/find.ts';

/** A tracker may take no more than 65,536 characters, and our attribution and markers need some. */
const LONGEST_BODY = 65_000;
const POSTING = { answer: postResultSchema, waitMs: 15_000 };

const commentSchema = refQuery.partial().extend({ pullRequest: z.string().optional(), body: z.string() });
const questionSchema = refQuery.partial().extend({ question: z.string() });

/** The verbs that a session's token is good for. */
export function agentRoutes(api: Api, context: ServiceContext): void {
  const { store, lanes, config } = context;

  const comment = forAgents(
    takes('Comment on the ticket or a linked pull request', commentSchema, commentOutcomeSchema),
  );
  api.post('/sessions/comment', comment, async ({ caller, body: { ref: named, pullRequest, body } }) => {
    checkLength('comment', body);
    const { itemId, ref, record } = await findWorkItem(context, named, caller);
    const place = pullRequest === undefined ? placeOf(record.item) : findLinkedPull(record, pullRequest, config());
    const payload = (requestId: string): Notice => ({
      ref,
      place,
      content: { kind: 'agent-comment', body },
      requestId,
    });
    const result = await ask(store, { ...POSTING, lane: lanes.notices, key: itemId, payload });
    return outcomeOf(result, 'the comment was not posted');
  });

  const question = forAgents(takes('Ask a question on the ticket', questionSchema, commentOutcomeSchema));
  api.post('/sessions/ask', question, async ({ caller, body }) => {
    checkLength('question', body.question);
    const { itemId, ref } = await findWorkItem(context, body.ref, caller);
    const action = { verb: 'ask', question: body.question } as const;
    const { followUp } = await askDispatcher(context, itemId, { action, actor: caller.role });
    if (!followUp) throw new ApiError(409, `${ref} has no open session to take an answer`);
    const result = await awaitAnswer(store, followUp, POSTING);
    return outcomeOf(result, 'the work item is awaiting input, but the question was not posted');
  });

  const link = forAgents(takes("Route a pull request's events to a session", linkRequestSchema));
  api.post('/sessions/link-pr', link, ({ caller, body }) => linkPullRequest(context, caller, body));
}

function checkLength(what: string, text: string): void {
  if (!text.trim()) throw new ApiError(400, `the ${what} is empty`);
  if ([...text].length > LONGEST_BODY)
    throw new ApiError(400, `the ${what} is longer than ${LONGEST_BODY} characters; split it`);
}

function outcomeOf(result: PostResult | undefined, failure: string): CommentOutcome {
  if (result?.outcome === 'failed') throw new ApiError(502, `${failure}: ${result.error}`);
  return result ?? { outcome: 'queued' };
}

async function linkPullRequest(context: ServiceContext, caller: Caller, request: LinkRequest): Promise<ActionOutcome> {
  const { itemId, ref, record } = await findWorkItem(context, request.ref, caller);
  const text = String(request.pullRequest).trim();
  const number = /^#?([1-9]\d{0,9})$/.exec(text)?.[1];
  const named = number ? { ...placeOf(record.item), number: Number(number) } : parseRef(text, context.config());
  if (refKey(named) === refKey(record.item)) throw new ApiError(400, `${ref} cannot be linked to itself`);
  const { item } = await lookUpTicket(context, named);
  const pull = formatRef(item);
  if (item.kind !== 'pull') throw new ApiError(400, `${pull} is an issue, not a pull request`);

  const isOperator = caller.role === 'operator';
  const action = { verb: 'link-pr', pull: placeOf(item), mayTakeOver: isOperator } as const;
  const actor = isOperator ? request.actor : 'agent';
  const { effect, reason, subject } = await askDispatcher(context, itemId, { action, actor });
  if (effect !== 'rejected')
    return succeeded(`${ref}: ${effect === 'linked' ? 'linked' : 'already linked to'} ${pull}`);
  if (reason === 'has-own-session')
    return failed(`${pull} has a session of its own, which gets its events; stop that first`);
  return reason === 'linked-elsewhere' ? failed(`${pull} is already linked to ${subject}`) : wordRefusal(ref, reason);
}
