import picomatch from 'picomatch';
import { z } from 'zod';
import {
  type ActionOutcome,
  type CommentOutcome,
  commentOutcomeSchema,
  failed,
  type LinkRequest,
  linkRequestSchema,
  requestIdSchema,
  succeeded,
} from '../../../libs/api/requests.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { settingsFor } from '../../../libs/config/settings.ts';
import { type Notice, type PostResult, postResultSchema } from '../../../libs/domain/notice.ts';
import { placeOf, type Ref, type WorkItem, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef, parseRef, refKey } from '../../../libs/platform/refs.ts';
import { ask, awaitAnswer } from '../../../libs/queue/ask.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { type Api, ApiError, forAgents, refQuery, takes } from '../api.ts';
import { askDispatcher, lookUpTicket, wordRefusal } from '../ask.ts';
import type { Caller } from '../authenticate.ts';
import { requestIdOf } from '../request-id.ts';
import { findLinkedPull, findWorkItem } from '../work-items/find.ts';

/** A tracker may take no more than 65,536 characters, and our attribution and markers need some. */
const LONGEST_BODY = 65_000;
const POSTING = { answer: postResultSchema, waitMs: 15_000 };

const postSchema = refQuery.partial().extend({ requestId: requestIdSchema });
const commentSchema = postSchema.extend({ pullRequest: z.string().optional(), body: z.string() });
const questionSchema = postSchema.extend({ question: z.string() });

/** The verbs that a session's token is good for. */
export function agentRoutes(api: Api, context: ServiceContext): void {
  const { store, lanes, config } = context;

  const comment = forAgents(
    takes('Comment on the ticket or a linked pull request', commentSchema, commentOutcomeSchema),
  );
  api.post('/sessions/comment', comment, async ({ caller, body: request }, reply) => {
    const { ref: named, pullRequest, body } = request;
    const requestId = requestIdOf(reply, request);
    checkLength('comment', body);
    const { itemId, ref, record } = await findWorkItem(context, named, caller);
    const place = pullRequest === undefined ? placeOf(record.item) : findLinkedPull(record, pullRequest, config());
    // The record lists a pull request that has been taken over until its own next event.
    if (workItemId(place) !== itemId && (await store.links.get(workItemId(place))) !== itemId)
      throw new ApiError(404, `${formatRef(place)} is no longer linked to ${ref}`);
    const payload = (requestId: string): Notice => ({
      ref,
      place,
      content: { kind: 'agent-comment', body },
      requestId,
    });
    const result = await ask(store, { ...POSTING, lane: lanes.notices, key: itemId, payload, requestId });
    return outcomeOf(result, 'the comment was not posted');
  });

  const question = forAgents(takes('Ask a question on the ticket', questionSchema, commentOutcomeSchema));
  api.post('/sessions/ask', question, async ({ caller, body }, reply) => {
    const requestId = requestIdOf(reply, body);
    checkLength('question', body.question);
    const { itemId, ref } = await findWorkItem(context, body.ref, caller);
    const action = { verb: 'ask', question: body.question } as const;
    const { followUp } = await askDispatcher(context, itemId, { action, actor: caller.role, requestId });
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
  const isOperator = caller.role === 'operator';
  const outOfReach = (pull: Ref): boolean => !isOperator && !mayLink(record.item, pull, context.config());
  const refusal = failed(
    `${formatRef(named)} is in another repository than ${ref}. An operator can link it, or list that repository in routing.linkRepositories`,
  );
  // Before the look-up, which would tell what our token can see; and after it, since it follows a transfer.
  if (outOfReach(named)) return refusal;
  const { item } = await lookUpTicket(context, named);
  if (item.repoId !== record.item.repoId && outOfReach(item)) return refusal;
  const pull = formatRef(item);
  if (item.kind !== 'pull') throw new ApiError(400, `${pull} is an issue, not a pull request`);

  const action = { verb: 'link-pr', pull: placeOf(item), mayTakeOver: isOperator } as const;
  const actor = isOperator ? request.actor : 'agent';
  const { effect, reason, subject } = await askDispatcher(context, itemId, { action, actor });
  if (effect !== 'rejected')
    return succeeded(`${ref}: ${effect === 'linked' ? 'linked' : 'already linked to'} ${pull}`);
  if (reason === 'has-own-session')
    return failed(`${pull} has a session of its own, which gets its events; stop that first`);
  return reason === 'linked-elsewhere' ? failed(`${pull} is already linked to ${subject}`) : wordRefusal(ref, reason);
}

/** A link lets an agent read a pull request's reviews and write there with our token. */
function mayLink(item: WorkItem, pull: Ref, config: Config): boolean {
  const nameOf = ({ owner, repo }: { owner: string; repo: string }): string => `${owner}/${repo}`.toLowerCase();
  const isOwn = [item, item.code].some((own) => own.provider === pull.provider && nameOf(own) === nameOf(pull));
  const isListed = picomatch(settingsFor(config, item).linkRepositories, { nocase: true, dot: true });
  return isOwn || (pull.provider === item.code.provider && isListed(nameOf(pull)));
}
