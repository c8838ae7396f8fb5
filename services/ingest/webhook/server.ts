import Fastify, { type FastifyError, type FastifyInstance, type FastifyRequest } from 'fastify';
import { webhookSecret } from '../../../libs/config/secrets.ts';
import { listen } from '../../../libs/runtime/listen.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { limitStrangers } from './limit-strangers.ts';
import { type BodyRefusal, signedBodyReader } from './read-signed-body.ts';
import { type Reception, receive } from './receive.ts';
import { rejectionLog } from './rejection-log.ts';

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

export async function startWebhookServer(context: ServiceContext): Promise<FastifyInstance> {
  const settings = context.config().webhooks.ghWebhook;
  const secret = webhookSecret(context.config(), context.env);
  if (!secret) {
    throw new Error(
      `webhooks.ghWebhook is enabled, but ${settings.secretEnv} is not set; unsigned webhooks are refused`,
    );
  }
  const logRejection = rejectionLog(context.audit);
  const app = Fastify({ requestTimeout: 30_000 });
  const readSignedBody = signedBodyReader(secret);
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
      await withDeadline(context.store.redis.ping());
      return { status: 'ok' };
    });
  }

  app.post(settings.path, async (request, reply) => {
    const delivery = { name: header(request, 'x-github-event'), id: header(request, 'x-github-delivery') };
    const reading = await readSignedBody(request.raw);
    if (reading.outcome === 'signed') vouchFor(request.socket);
    const { outcome, ...details } =
      reading.outcome === 'signed'
        ? await withDeadline(receive(context, { ...delivery, body: reading.body }))
        : { ...reading, ...REFUSAL_DETAILS[reading.outcome] };
    if (STATUS[outcome] >= 400) {
      logRejection({
        source: 'gh-webhook',
        gh_event: delivery.name,
        delivery_id: delivery.id,
        reason: outcome,
        ...details,
      });
    }
    return reply.code(STATUS[outcome]).send({ status: outcome, ...details });
  });

  await listen(app, settings, 'webhooks.ghWebhook');
  return app;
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
