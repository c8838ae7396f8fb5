import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type CommentOutcome, commentOutcomeSchema } from '../../../libs/api/agent-comment.ts';
import { postResultSchema } from '../../../libs/domain/notice.ts';
import { placeOf } from '../../../libs/domain/work-item.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { awaitAnswer } from '../../../libs/queue/ask.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { ApiError } from '../api-error.ts';
import { askDispatcher } from '../ask-dispatcher.ts';
import { findLinkedPull } from '../find-linked-pull.ts';
import { findWorkItem } from '../find-work-item.ts';
import type { Api } from './api.ts';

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
