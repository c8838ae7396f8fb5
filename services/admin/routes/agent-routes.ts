import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type CommentOutcome, commentOutcomeSchema } from '../../../libs/api/agent-comment.ts';
import { postResultSchema } from '../../../libs/domain/notice.ts';
import { formatRef } from '../../../libs/domain/ref.ts';
import { placeOf } from '../../../libs/domain/work-item.ts';
import type { ServiceContext } from '../../../libs/service/service.ts';
import { awaitReply } from '../../../libs/store/replies.ts';
import { ApiError } from '../api-error.ts';
import { findWorkItem } from '../find-work-item.ts';
import type { Api } from './api.ts';

/** GitHub takes 65,536 characters, and our attribution and markers need some. */
const LONGEST_BODY = 65_000;
const POST_WAIT_MS = 15_000;

/** The verbs that a session's token is good for. */
export function agentRoutes(api: Api, { store, lanes }: ServiceContext): void {
  api.post(
    '/sessions/comment',
    {
      config: { openTo: 'agents' },
      schema: {
        body: z.object({ ref: z.string().optional(), body: z.string() }),
        response: { 200: commentOutcomeSchema },
      },
    },
    async ({ caller, body: { ref, body } }): Promise<CommentOutcome> => {
      if (!body.trim()) throw new ApiError(400, 'the comment is empty');
      if ([...body].length > LONGEST_BODY)
        throw new ApiError(400, `the comment is longer than ${LONGEST_BODY} characters; split it`);
      const { itemId, record } = await findWorkItem(store, caller, ref);
      const requestId = randomUUID();
      const transaction = store.transaction();
      const content = { kind: 'agent-comment', body } as const;
      lanes.notices.append(transaction, itemId, {
        ref: formatRef(record.item),
        place: placeOf(record.item),
        content,
        requestId,
      });
      await transaction.commit();
      const result = await awaitReply(store.redis, requestId, postResultSchema, POST_WAIT_MS);
      if (result?.outcome === 'failed') throw new ApiError(502, `the comment was not posted: ${result.error}`);
      return result ?? { outcome: 'queued' };
    },
  );
}
