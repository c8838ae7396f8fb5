import { z } from 'zod';
import {
  closeRequestSchema,
  controlRequestSchema,
  linkRequestSchema,
  replyRequestSchema,
  resetRequestSchema,
} from '../../../libs/api/requests.ts';
import { screenSchema, sessionStatusSchema, sessionViewSchema } from '../../../libs/api/session-view.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Api } from '../api.ts';
import { ApiError, action } from '../api.ts';
import { askRunner } from '../ask.ts';
import type { Caller } from '../authenticate.ts';
import { runnerRoutes } from '../runners/routes.ts';
import { findWorkItem } from '../work-items/find.ts';
import { reset } from '../work-items/reset.ts';
import { linkPullRequest } from './agent-verbs.ts';
import { closeSession, controlSession, reply } from './control.ts';
import { readSession, type SessionFacts, sessionOf } from './facts.ts';
import { viewSession, viewSessions } from './view.ts';

export function sessionRoutes(api: Api, context: ServiceContext): void {
  async function findSession(caller: Caller, ref: string | undefined): Promise<SessionFacts> {
    const known = caller.role === 'operator' && ref !== undefined && (await sessionOf(context, ref));
    if (known) return known;
    const { itemId, record } = await findWorkItem(context.store, caller, ref);
    const facts = await readSession(context, itemId);
    if (!facts) throw new ApiError(404, `${formatRef(record.item)} has no session`);
    return facts;
  }

  api.get(
    '/sessions',
    {
      schema: {
        summary: 'List sessions',
        querystring: z.object({ status: sessionStatusSchema.optional() }),
        response: { 200: z.array(sessionViewSchema) },
      },
    },
    async ({ query }) => (await viewSessions(context)).filter(({ status }) => !query.status || status === query.status),
  );

  api.get(
    '/sessions/one',
    {
      config: { openTo: 'agents' },
      schema: {
        summary: 'Show one session',
        querystring: z.object({ ref: z.string().optional() }),
        response: { 200: sessionViewSchema },
      },
    },
    async ({ caller, query }) => viewSession(await findSession(caller, query.ref), context.config()),
  );

  api.get(
    '/sessions/screen',
    {
      schema: {
        summary: "Read a session's pane",
        querystring: z.object({ ref: z.string() }),
        response: { 200: screenSchema },
      },
    },
    async ({ caller, query }) => {
      const { itemId, wanted, isRunnerAway } = await findSession(caller, query.ref);
      if (isRunnerAway) throw new ApiError(504, `the runner ${wanted.runner} is not running`);
      const screen = await askRunner(context, wanted.runner, { kind: 'screen', itemId });
      if (!screen) throw new ApiError(504, `the runner ${wanted.runner} has not answered`);
      return screen;
    },
  );

  api.post(
    '/sessions/control',
    { schema: action('Start, stop, pause, resume or clean up', controlRequestSchema) },
    ({ body }) => controlSession(context, body),
  );
  api.post('/sessions/reply', { schema: action('Send the agent a message', replyRequestSchema) }, ({ body }) =>
    reply(context, body),
  );
  api.post('/sessions/close', { schema: action('Close, keeping the checkout', closeRequestSchema) }, ({ body }) =>
    closeSession(context, body),
  );
  api.post(
    '/sessions/link-pr',
    { config: { openTo: 'agents' }, schema: action("Route a pull request's events to a session", linkRequestSchema) },
    ({ caller, body }) => linkPullRequest(context, caller, body),
  );
  api.post('/sessions/reset', { schema: action('Forget work items', resetRequestSchema) }, ({ body }) =>
    reset(context, body),
  );
  runnerRoutes(api, context);
}
