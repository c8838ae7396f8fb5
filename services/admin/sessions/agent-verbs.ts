import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type ActionOutcome, failed, succeeded } from '../../../libs/api/action-outcome.ts';
import { type CommentOutcome, commentOutcomeSchema } from '../../../libs/api/agent-comment.ts';
import type { LinkRequest } from '../../../libs/api/requests.ts';
import { postResultSchema } from '../../../libs/domain/notice.ts';
import { placeOf, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef, parseRef, refKey } from '../../../libs/platform/refs.ts';
import { awaitAnswer } from '../../../libs/queue/ask.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { keys } from '../../../libs/store/keys.ts';
import { type Api, ApiError } from '../api.ts';
import { askDispatcher, lookUpTicket, wordRefusal } from '../ask.ts';
import type { Caller } from '../authenticate.ts';
import { findLinkedPull } from '../find-linked-pull.ts';
import { findWorkItem } from '../work-items/find.ts';

/** GitHub takes 65,536 characters, and our attribution and markers need some. */
const LONGEST_BODY = 65_000;
const POST_WAIT_MS = 15_000;

/** The verbs that a session's token is good for. */
export function agentRoutes(api: Api, context: ServiceContext): void {
  const { store, lanes } = context;

  async function awaitPost(requestId: string, failure: string): Promise<CommentOutcome> {
    const result = await awaitAnswer(store, requestId, { answer: postResultSchema, waitMs: POST_WAIT_MS });
    if (result?.outcome === 'failed') throw new ApiError(502, `${failure}: ${result.error}`);
    return result ?? { outcome: 'queued' };
  }

  api.post(
    '/sessions/comment',
    {
      config: { openTo: 'agents' },
      schema: {
        body: z.object({ ref: z.string().optional(), pullRequest: z.string().optional(), body: z.string() }),
        response: { 200: commentOutcomeSchema },
      },
    },
    async ({ caller, body: { ref, pullRequest, body } }): Promise<CommentOutcome> => {
      checkLength('comment', body);
      const { itemId, record } = await findWorkItem(store, caller, ref);
      const requestId = randomUUID();
      const transaction = store.transaction();
      const content = { kind: 'agent-comment', body } as const;
      lanes.notices.append(transaction, itemId, {
        ref: formatRef(record.item),
        place: pullRequest === undefined ? placeOf(record.item) : findLinkedPull(record, pullRequest),
        content,
        requestId,
      });
      await transaction.commit();
      return awaitPost(requestId, 'the comment was not posted');
    },
  );

  api.post(
    '/sessions/ask',
    {
      config: { openTo: 'agents' },
      schema: {
        body: z.object({ ref: z.string().optional(), question: z.string() }),
        response: { 200: commentOutcomeSchema },
      },
    },
    async ({ caller, body: { ref, question } }): Promise<CommentOutcome> => {
      checkLength('question', question);
      const { itemId, record } = await findWorkItem(store, caller, ref);
      const action = { verb: 'ask', question } as const;
      const { followUp } = await askDispatcher(context, itemId, { action, actor: caller.role });
      if (!followUp) throw new ApiError(409, `${formatRef(record.item)} has no open session to take an answer`);
      return awaitPost(followUp, 'the work item is awaiting input, but the question was not posted');
    },
  );
}

function checkLength(what: string, text: string): void {
  if (!text.trim()) throw new ApiError(400, `the ${what} is empty`);
  if ([...text].length > LONGEST_BODY)
    throw new ApiError(400, `the ${what} is longer than ${LONGEST_BODY} characters; split it`);
}

export async function linkPullRequest(
  context: ServiceContext,
  caller: Caller,
  request: LinkRequest,
): Promise<ActionOutcome> {
  const { store } = context;
  const { itemId, record } = await findWorkItem(store, caller, request.ref);
  const ref = formatRef(record.item);
  const text = String(request.pullRequest).trim();
  const number = /^#?([1-9]\d{0,9})$/.exec(text)?.[1];
  const named = number ? { ...placeOf(record.item), number: Number(number) } : parseRef(text);
  if (refKey(named) === refKey(record.item)) throw new ApiError(400, `${ref} cannot be linked to itself`);

  const { item: pull } = await lookUpTicket(context, named);
  if (pull.kind !== 'pull') throw new ApiError(400, `${formatRef(pull)} is an issue, not a pull request`);
  const own = (await store.records.get(workItemId(pull)))?.session;
  if (own && own.status !== 'closed')
    return failed(`${formatRef(pull)} has a session of its own, which gets its events; stop that first`);
  const ownerId = await store.redis.hget(keys.links, workItemId(pull));
  const owner = ownerId && ownerId !== itemId ? await store.records.get(ownerId) : undefined;
  // Otherwise one agent could take the reviews that are meant for another.
  if (caller.role === 'agent' && owner?.session && owner.session.status !== 'closed')
    return failed(`${formatRef(pull)} is already linked to ${formatRef(owner.item)}`);

  const actor = caller.role === 'agent' ? 'agent' : request.actor;
  const result = await askDispatcher(context, itemId, { action: { verb: 'link-pr', pull: placeOf(pull) }, actor });
  if (result.effect === 'rejected') return wordRefusal(ref, result.reason);
  return succeeded(`${ref}: ${result.effect === 'linked' ? 'linked' : 'already linked to'} ${formatRef(pull)}`);
}
