import Fastify, { type FastifyError, type FastifyInstance, type FastifyRequest } from 'fastify';
import { webhookAddress } from '../../../libs/config/sections/webhooks.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { DEFAULT_PLATFORM, PLATFORMS } from '../../../libs/platform/registry.ts';
import type { WebhookHeaders, WebhookProtocol } from '../../../libs/platform/tracker.ts';
import { listen } from '../../../libs/runtime/listen.ts';
import { type Reception, receive } from './receive.ts';
import { type BodyRefusal, limitStrangers, rejectionLog, signedBodyReader } from './strangers.ts';

/** A frozen Redis never refuses, so this is what keeps a 503 within two seconds. */
const REDIS_DEADLINE_MS = 1500;
const STOP_GRACE_MS = 2000;

const STATUS: Record<Reception['outcome'] | BodyRefusal, number> = {
  accepted: 202,
  duplicate: 202,
  ignored: 202,
  'invalid-payload': 400,
  'invalid-signature': 401,
  'cut-short': 400,
  'too-large': 413,
  overloaded: 503,
};

const REFUSAL_DETAILS: Partial<Record<BodyRefusal, { error: string }>> = {
  'too-large': { error: 'the limit is 25 MB' },
  overloaded: { error: 'too many large bodies are arriving at once; send it again' },
};

/** One server for the webhooks of every platform. Undefined when none is enabled. */
export async function startWebhookServer(context: Connected): Promise<FastifyInstance | undefined> {
  const receivers = PLATFORMS.map((platform) => ({
    ...platform.webhook(context.config()),
    platform,
    protocol: context.platforms.tracker({ provider: platform.name }).webhook,
  }));
  if (!receivers.some(({ enabled }) => enabled)) return undefined;
  const logRejection = rejectionLog(context.audit);
  const app = Fastify({ requestTimeout: 30_000 });
  const readSignedBody = signedBodyReader();
  const vouchFor = limitStrangers(app.server);
  // A connection that is in use at the stop would otherwise hold it up for as long as its client keeps it alive.
  app.addHook('preClose', async () => {
    setTimeout(() => app.server.closeAllConnections(), STOP_GRACE_MS).unref();
  });
  app.removeAllContentTypeParsers();
  // Left unread here: only the webhook's route takes a body, and it reads its own.
  app.addContentTypeParser('*', (_request, _body, done) => done(null));
  app.setNotFoundHandler((_request, reply) => reply.code(404).send({ status: 'not-found' }));
  app.setErrorHandler((error: FastifyError, _request, reply) => {
    if (error.statusCode && error.statusCode < 500) {
      return reply.code(400).send({ status: 'invalid-payload', error: error.message });
    }
    context.log.warn({ error: error.message }, 'answered 503');
    return reply.code(503).send({ status: 'unavailable', error: 'Redis did not confirm the write; send it again' });
  });

  for (const path of ['/health', '/healthz']) {
    app.get(path, async () => {
      await withDeadline(context.store.ping());
      return { status: 'ok' };
    });
  }

  for (const { name: source, section, path, secretEnv, platform, protocol } of receivers.filter(
    ({ enabled }) => enabled,
  )) {
    // A blank secret counts as none: anyone could sign with it.
    const secret = context.env[secretEnv];
    if (!secret?.trim())
      throw new Error(`${section} is enabled, but ${secretEnv} is not set; unsigned webhooks are refused`);

    app.post(path, async (request, reply) => {
      const headers = headersIn(request, protocol) ?? protocol.headers;
      const delivery = { name: header(request, headers.event), id: header(request, headers.delivery) };
      const reading = await readSignedBody(request.raw, headers, secret);
      const sender = receivers.find((each) => each.protocol.passesForOthers && headersIn(request, each.protocol));
      let result: { outcome: keyof typeof STATUS; error?: string };
      if (reading.outcome !== 'signed') result = { ...reading, ...REFUSAL_DETAILS[reading.outcome] };
      else if (sender && sender.platform !== platform) {
        const error = `this is from ${sender.platform.title}; enable ${sender.section}, and send it to ${sender.path}`;
        result = { outcome: 'invalid-payload', error };
      } else {
        vouchFor(request.socket);
        result = await withDeadline(receive(context, platform, { ...delivery, body: reading.body }));
      }
      const { outcome, ...details } = result;
      if (STATUS[outcome] >= 400)
        logRejection({ source, gh_event: delivery.name, delivery_id: delivery.id, reason: outcome, ...details });
      return reply.code(STATUS[outcome]).send({ status: outcome, ...details });
    });
  }

  await listen(app, webhookAddress(context.config()), DEFAULT_PLATFORM.webhook(context.config()).section);
  return app;
}

function headersIn(request: FastifyRequest, { headers, forkHeaders }: WebhookProtocol): WebhookHeaders | undefined {
  return [headers, forkHeaders].find((each) => each && header(request, each.event));
}

function header(request: FastifyRequest, name: string): string | undefined {
  const value = request.headers[name];
  return typeof value === 'string' && value ? value.slice(0, 200) : undefined;
}

function withDeadline<Result>(work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error('Redis did not answer in time')), REDIS_DEADLINE_MS);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
