import { z } from 'zod';
import { screenSchema } from '../../../libs/api/session-view.ts';
import {
  diffCursorSchema,
  diffPageSchema,
  transcriptCursorSchema,
  transcriptPageSchema,
} from '../../../libs/domain/agent-work.ts';
import type { Inspection, InspectionResult } from '../../../libs/domain/lookup.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { type Api, ApiError, reads, refQuery } from '../api.ts';
import { askRunner } from '../ask.ts';
import type { Caller } from '../authenticate.ts';
import { findSession } from './facts.ts';

const screenQuery = refQuery.extend({
  colour: z.stringbool().default(false).describe('With colour codes, and the last 200 rows of history.'),
});

/** What an agent has done lies on its runner's machine, so only that runner reads it. */
export function workRoutes(api: Api, context: ServiceContext): void {
  async function inspect(
    request: { caller: Caller; query: { ref: string } },
    question: Omit<Inspection, 'requestId' | 'itemId'>,
  ): Promise<InspectionResult> {
    const { itemId, wanted, isRunnerAway } = await findSession(context, request);
    if (isRunnerAway) throw new ApiError(504, `the runner ${wanted.runner} is not running`);
    const answer = await askRunner(context, wanted.runner, { ...question, itemId });
    if (!answer) throw new ApiError(504, `the runner ${wanted.runner} has not answered`);
    if (answer.error) throw new ApiError(409, answer.error);
    return answer;
  }

  function unstarted(): never {
    throw new ApiError(409, 'its agent has not started yet');
  }

  api.get('/sessions/screen', reads("Read a session's pane", screenSchema, screenQuery), (request) =>
    inspect(request, { kind: 'screen', inColour: request.query.colour }),
  );

  const transcript = reads(
    "Read a page of a session's conversation",
    transcriptPageSchema,
    refQuery.extend(transcriptCursorSchema.shape),
  );
  api.get('/sessions/transcript', transcript, async (request) => {
    const { before, after } = request.query;
    if (before !== undefined && after !== undefined) throw new ApiError(400, 'give `before` or `after`, not both');
    return (await inspect(request, { kind: 'transcript', cursor: { before, after } })).transcript ?? unstarted();
  });

  const diff = reads("Read a page of a checkout's changes", diffPageSchema, refQuery.extend(diffCursorSchema.shape));
  api.get('/sessions/diff', diff, async (request) => {
    const { path, from } = request.query;
    return (await inspect(request, { kind: 'diff', cursor: { path, from } })).diff ?? unstarted();
  });
}
