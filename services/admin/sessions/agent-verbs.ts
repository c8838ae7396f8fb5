import picomatch from 'picomatch';
import { z } from 'zod';
import {
  type ActionOutcome,
  type CommentOutcome,
  commentOutcomeSchema,
  failed,
  type LinkRequest,
  linkRequestSchema,
  pullOutcomeSchema,
  requestIdSchema,
  succeeded,
} from '../../../libs/api/requests.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { settingsFor } from '../../../libs/config/settings.ts';
import { type Notice, type PostResult, postResultSchema } from '../../../libs/domain/notice.ts';
import { PROPOSAL_PATIENCE_MS, proposalResultSchema } from '../../../libs/domain/proposal.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { placeOf, type Ref, type WorkItem, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef, parseRef, refKey } from '../../../libs/platform/refs.ts';
import { ask, awaitAnswer } from '../../../libs/queue/ask.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { inertMarkdown } from '../../../libs/text/inert.ts';
import { type Api, ApiError, forAgents, refQuery, takes } from '../api.ts';
import { askDispatcher, lookUpTicket, wordRefusal } from '../ask.ts';
import type { Caller } from '../authenticate.ts';
import { requestIdOf } from '../request-id.ts';
import { findLinkedPull, findWorkItem } from '../work-items/find.ts';
import { noteReply, type Target, targetOfReply, targetOfTurn } from './reply-to.ts';

/** A tracker may take no more than 65,536 characters, and our attribution and markers need some. */
const LONGEST_BODY = 65_000;
const POSTING = { answer: postResultSchema, waitMs: 15_000 };

const postSchema = refQuery.partial().extend({ requestId: requestIdSchema });
const commentSchema = postSchema.extend({
  body: z.string(),
  pullRequest: z.string().optional(),
  replyTo: z
    .string()
    .optional()
    .describe("A message's id or a comment's address. It is posted there, in a review's thread too."),
  whereAsked: z.boolean().optional().describe('With neither of those: where the running turn was asked for.'),
});
const pullSchema = postSchema.extend({ title: z.string(), body: z.string(), draft: z.boolean().optional() });
/** Room is left for the repository's template. */
const [LONGEST_TITLE, LONGEST_DESCRIPTION] = [200, 50_000];
const questionSchema = postSchema.extend({ question: z.string() });

/** The verbs that a session's token is good for. */
export function agentRoutes(api: Api, context: ServiceContext): void {
  const { store, lanes } = context;

  const comment = forAgents(
    takes('Comment on the ticket or a linked pull request', commentSchema, commentOutcomeSchema),
  );
  api.post('/sessions/comment', comment, async ({ caller, body: request }, reply) => {
    const { ref: named, body } = request;
    const requestId = requestIdOf(reply, request);
    checkLength('comment', body);
    const { itemId, ref, record } = await findWorkItem(context, named, caller);
    const { place, thread } = await targetOf(context, record, request);
    // The record lists a pull request that has been taken over until its own next event.
    if (workItemId(place) !== itemId && (await store.links.get(workItemId(place))) !== itemId)
      throw new ApiError(404, `${formatRef(place)} is no longer linked to ${ref}`);
    const payload = (requestId: string): Notice => ({
      ref,
      place,
      thread,
      content: { kind: 'agent-comment', body },
      requestId,
    });
    if (caller.role === 'agent') await noteReply(context, itemId, workItemId(place));
    const result = await ask(store, { ...POSTING, lane: lanes.notices, key: itemId, payload, requestId });
    return outcomeOf(result, 'the comment was not posted');
  });

  const question = forAgents(takes('Ask a question on the ticket', questionSchema, commentOutcomeSchema));
  api.post('/sessions/ask', question, async ({ caller, body }, reply) => {
    const requestId = requestIdOf(reply, body);
    checkLength('question', body.question);
    const { itemId, ref } = await findWorkItem(context, body.ref, caller);
    if (caller.role === 'agent') await noteReply(context, itemId, '*');
    const action = { verb: 'ask', question: body.question } as const;
    const { followUp } = await askDispatcher(context, itemId, { action, actor: caller.role, requestId });
    if (!followUp) throw new ApiError(409, `${ref} has no open session to take an answer`);
    const result = await awaitAnswer(store, followUp, POSTING);
    return outcomeOf(result, 'the work item is awaiting input, but the question was not posted');
  });

  const pull = forAgents(
    takes("Push a session's branch, and open or update its pull request", pullSchema, pullOutcomeSchema),
  );
  api.post('/sessions/pr', pull, async ({ caller, body: request }, reply) => {
    const { title, body, draft: isDraft } = request;
    const requestId = requestIdOf(reply, request);
    checkLength('title', title, LONGEST_TITLE);
    if (body.trim()) checkLength('description', inertMarkdown(body) || body, LONGEST_DESCRIPTION);
    const { itemId, ref } = await findWorkItem(context, request.ref, caller);
    const action = { verb: 'open-pull', title, body, isDraft } as const;
    const { followUp } = await askDispatcher(context, itemId, { action, actor: caller.role, requestId });
    if (!followUp) throw new ApiError(409, `${ref} has no open session, and so no branch`);
    const result = await awaitAnswer(store, followUp, { answer: proposalResultSchema, waitMs: PROPOSAL_PATIENCE_MS });
    if (result?.outcome === 'failed') throw new ApiError(409, result.error);
    return (
      result ?? {
        outcome: 'queued' as const,
        lines: ['It is not done yet. It is queued, and a message will say how it went.'],
      }
    );
  });

  const link = forAgents(takes("Route a pull request's events to a session", linkRequestSchema));
  api.post('/sessions/link-pr', link, ({ caller, body }) => linkPullRequest(context, caller, body));
}

async function targetOf(
  context: ServiceContext,
  record: WorkItemRecord,
  { pullRequest, replyTo, whereAsked }: z.infer<typeof commentSchema>,
): Promise<Target> {
  if (replyTo?.trim()) return targetOfReply(context, record, replyTo);
  if (pullRequest !== undefined) return { place: findLinkedPull(record, pullRequest, context.config()) };
  return whereAsked ? targetOfTurn(context, record) : { place: placeOf(record.item) };
}

function checkLength(what: string, text: string, longest: number = LONGEST_BODY): void {
  if (!text.trim()) throw new ApiError(400, `the ${what} is empty`);
  if ([...text].length > longest)
    throw new ApiError(
      400,
      `the ${what} is longer than ${longest} characters; ${longest === LONGEST_BODY ? 'split' : 'shorten'} it`,
    );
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
