import { z } from 'zod';
import { pageQuerySchema, sessionPageSchema } from '../../../libs/api/console.ts';
import {
  closeRequestSchema,
  controlRequestSchema,
  replyRequestSchema,
  wakeRequestSchema,
} from '../../../libs/api/requests.ts';
import { sessionStatusSchema, sessionViewSchema, shellOfferSchema } from '../../../libs/api/session-view.ts';
import { type AdminContext, type Api, ApiError, forAgents, reads, refQuery, takes } from '../api.ts';
import { askRunner } from '../ask.ts';
import { readPage } from '../listing/page.ts';
import { requestIdOf } from '../request-id.ts';
import { closeSession, controlSession, reply, wakeSession } from './control.ts';
import { findSession, readSessions } from './facts.ts';
import { statusOf, viewSession } from './view.ts';

const statusQuery = z.object({ status: sessionStatusSchema.optional() });

export function sessionRoutes(api: Api, context: AdminContext): void {
  api.get(
    '/sessions',
    reads('List sessions', sessionViewSchema.array(), statusQuery),
    async ({ query: { status } }) => {
      const records = await context.store.records.where(status && status !== 'closed' ? 'open' : 'started');
      const chosen = (await readSessions(context, records)).filter((facts) => !status || statusOf(facts) === status);
      const config = context.config();
      return chosen.map((facts) => viewSession(facts, config));
    },
  );
  api.get(
    '/sessions/one',
    forAgents(reads('Show one session', sessionViewSchema, refQuery.partial())),
    async (request) => viewSession(await findSession(context, request), context.config()),
  );
  const page = reads('Search, filter and sort sessions, a page at a time', sessionPageSchema, pageQuerySchema);
  api.get('/sessions/page', page, async ({ query }) => readPage(context, await context.listing.current(), query));

  const shell = takes("Prepare a shell in a session's sandbox", refQuery, shellOfferSchema);
  api.post('/sessions/shell', shell, async ({ caller, body }) => {
    const { itemId, ref, wanted, isRunnerAway } = await findSession(context, { caller, query: body });
    const answer = !isRunnerAway && (await askRunner(context, wanted.runner, { kind: 'shell', itemId }));
    if (!answer) throw new ApiError(504, `the runner ${wanted.runner} has not answered`);
    const [id] = answer.lines ?? [];
    if (!id) throw new ApiError(409, answer.error ?? `${ref} has no checkout`);
    return { id, runner: wanted.runner };
  });

  api.post('/sessions/control', takes('Start, stop, pause, resume or clean up', controlRequestSchema), ({ body }) =>
    controlSession(context, body),
  );
  api.post('/sessions/reply', takes('Send the agent a message', replyRequestSchema), ({ body }, response) =>
    reply(context, { ...body, requestId: requestIdOf(response, body) }),
  );
  api.post('/sessions/close', takes('Close, keeping the checkout', closeRequestSchema), ({ body }) =>
    closeSession(context, body),
  );
  api.post('/sessions/wake', takes('Resume a hibernated agent', wakeRequestSchema), ({ body }) =>
    wakeSession(context, body),
  );
}
