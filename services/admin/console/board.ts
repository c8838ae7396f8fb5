import { createBullBoard } from '@bull-board/api';
import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import type { JobStatus, QueueJob, QueueJobJson } from '@bull-board/api/typings/app';
import { FastifyAdapter } from '@bull-board/fastify';
import Fastify, { type FastifyInstance } from 'fastify';
import type { DeliveryView } from '../../../libs/api/diagnosis.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { ApiError } from '../api.ts';
import { listDeliveries } from '../deliveries/list.ts';
import { retryDelivery } from '../deliveries/routes.ts';
import { pageHeaders } from './page-headers.ts';
import { refuseChange, ViewAdapter } from './view-adapter.ts';

const HEADERS = pageHeaders(
  "script-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "font-src 'self'",
  "connect-src 'self'",
);
const FONT_LINK = /<link href="https:[^>]*>/g;

/** It checks no credentials and listens nowhere: `boardRoutes` hands it requests that are already authenticated. */
export async function createBoard(context: ServiceContext, prefix: string): Promise<FastifyInstance> {
  const serverAdapter = new FastifyAdapter();
  const messages = messageQueues(context);
  const { setQueues } = createBullBoard({
    queues: messages,
    serverAdapter,
    options: {
      uiConfig: {
        boardTitle: 'the-loop',
        miscLinks: [{ text: 'Status page', url: '/' }],
        hideDocsLink: true,
        showWorkers: false,
        jobDetails: { defaultTab: 'Data' },
      },
    },
  });

  const app = Fastify();
  app.addHook('onRequest', async (request, reply) => {
    reply.headers(HEADERS);
    // A runner, and with it its queues, may join at any time.
    if (request.url.startsWith(`${prefix}/api/`)) setQueues(await drainQueues(context));
  });
  app.addHook('onSend', async (_request, reply, payload) => {
    const isPage = String(reply.getHeader('content-type')).startsWith('text/html');
    return isPage && typeof payload === 'string' ? payload.replace(FONT_LINK, '') : payload;
  });
  await app.register(serverAdapter.registerPlugin(), { prefix });
  await app.ready();
  return app;
}

/** Read-only, because a retry by hand would run two drains of one list at once. */
export async function drainQueues({ store, lanes }: ServiceContext): Promise<BullMQAdapter[]> {
  const heartbeats = await store.heartbeats.all();
  const runners = [...new Set([...heartbeats.values()].flatMap(({ runner }) => runner ?? []))].sort();
  return Object.values(lanes)
    .flatMap((lane) => (typeof lane === 'function' ? runners.map((runner) => lane(runner)) : lane))
    .map(
      ({ waker }) =>
        new BullMQAdapter(waker.queue, {
          readOnlyMode: true,
          description: 'Each job wakes a worker to drain one ordered list. The messages are not in the jobs.',
        }),
    );
}

function describe({
  id,
  workItem,
  link,
  reason,
  explanation,
  attempts,
  lastError,
  heading,
  excerpt,
  acceptedAt,
}: DeliveryView): QueueJobJson {
  return {
    id,
    name: `${workItem} · ${heading}`,
    data: { workItem, link, reason, explanation, attempts, lastError, excerpt },
    timestamp: Date.parse(acceptedAt),
    attemptsMade: attempts,
    failedReason: lastError ?? '',
    stacktrace: null,
    progress: 0,
    returnvalue: null,
    opts: {},
  };
}

function externalJobUrl({ data }: QueueJobJson): { href: string; displayText: string } {
  return { href: /^https?:\/\//i.test(data.link) ? data.link : '/', displayText: 'GitHub' };
}

/** Undelivered messages, each as a job. */
export function messageQueues(context: ServiceContext): ViewAdapter[] {
  async function retry(id: string): Promise<void> {
    const { exitCode, messages } = await retryDelivery(context, id, 'bull-board');
    if (exitCode !== 0) throw new ApiError(409, messages.map(({ text }) => text).join('\n'));
  }

  const jobsIn = (state: DeliveryView['state'], status: JobStatus) => async (): Promise<QueueJob[]> =>
    (await listDeliveries(context))
      .filter((delivery) => delivery.state === state)
      .map((delivery) => ({
        opts: {},
        toJSON: () => describe(delivery),
        getState: async () => status,
        retry: () => retry(delivery.id),
        promote: refuseChange,
        remove: refuseChange,
      }));

  return [
    new ViewAdapter(context.store.redis, {
      name: 'held',
      description: 'Messages that wait for their agent, in order. Each says why.',
      status: 'waiting',
      jobs: jobsIn('waiting', 'waiting'),
      readOnlyMode: true,
      externalJobUrl,
    }),
    new ViewAdapter(context.store.redis, {
      name: 'given-up',
      description: 'Messages that ran out of attempts. Retry sends one again, labelled late.',
      status: 'failed',
      jobs: jobsIn('given-up', 'failed'),
      externalJobUrl,
    }),
  ];
}
