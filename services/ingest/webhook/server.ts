import Fastify, { type FastifyError, type FastifyInstance, type FastifyRequest } from 'fastify';
import { webhookSecret } from '../../../libs/config/secrets.ts';
import { listen } from '../../../libs/service/listen.ts';
import type { ServiceContext } from '../../../libs/service/service.ts';
import { type Reception, receive } from './receive.ts';
import { rejectionLog } from './rejection-log.ts';

/** GitHub sends nothing larger. */
const BODY_LIMIT_BYTES = 25 * 1024 * 1024;
/** A frozen Redis never refuses, so this is what keeps a 503 within two seconds. */
const REDIS_DEADLINE_MS = 1500;

const STATUS: Record<Reception['outcome'], number> = {
  accepted: 202,
  duplicate: 202,
  ignored: 202,
  'invalid-payload': 400,
  'invalid-signature': 401,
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
  const app = Fastify({ bodyLimit: BODY_LIMIT_BYTES, requestTimeout: 30_000 });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  app.setNotFoundHandler((_request, reply) => reply.code(404).send({ status: 'not-found' }));
  app.setErrorHandler((error: FastifyError, _request, reply) => {
    if (error.statusCode === 413) return reply.code(413).send({ status: 'too-large', error: 'the limit is 25 MB' });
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

  app.post<{ Body: Buffer | undefined }>(settings.path, async (request, reply) => {
    const delivery = {
      name: header(request, 'x-github-event'),
      id: header(request, 'x-github-delivery'),
      signature: header(request, 'x-hub-signature-256'),
      body: request.body ?? Buffer.alloc(0),
    };
    const { outcome, ...details } = await withDeadline(receive(context, secret, delivery));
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
