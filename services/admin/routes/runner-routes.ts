import { z } from 'zod';
import { drainRequestSchema, moveRequestSchema, wakeRequestSchema } from '../../../libs/api/requests.ts';
import { runnerViewSchema } from '../../../libs/api/runner-view.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { drainRunner } from '../actions/drain-runner.ts';
import { moveSession } from '../actions/move-session.ts';
import { wakeSession } from '../actions/wake-session.ts';
import { viewRunners } from '../view-runners.ts';
import { action } from './action-schema.ts';
import type { Api } from './api.ts';

export function runnerRoutes(api: Api, context: ServiceContext): void {
  api.get('/runners', { schema: { summary: 'List runners', response: { 200: z.array(runnerViewSchema) } } }, () =>
    viewRunners(context),
  );
  api.post('/runners/drain', { schema: action('Keep new sessions off a runner', drainRequestSchema) }, ({ body }) =>
    drainRunner(context, body),
  );
  api.post('/sessions/move', { schema: action('Move a session to another runner', moveRequestSchema) }, ({ body }) =>
    moveSession(context, body),
  );
  api.post('/sessions/wake', { schema: action('Resume a hibernated agent', wakeRequestSchema) }, ({ body }) =>
    wakeSession(context, body),
  );
}
