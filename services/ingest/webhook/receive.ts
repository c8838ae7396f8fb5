import { createHash } from 'node:crypto';
import { ZodError, z } from 'zod';
import type { Origin } from '../../../libs/domain/work-item.ts';
import { auditEvent, traceFields } from '../../../libs/event-log/audit-event.ts';
import { errorText } from '../../../libs/runtime/error-text.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { accept } from '../accept.ts';
import { requestChecks } from '../pulls/request-checks.ts';
import { awaitLinkedPulls } from './await-linked-pulls.ts';
import { checkJsonSize, checkTextSizes } from './payload-limits.ts';
import { type Translation, translate } from './translate.ts';

export interface Delivery {
  name: string | undefined;
  id: string | undefined;
  body: Buffer;
}

export type Reception =
  { outcome: 'accepted' | 'duplicate' | 'ignored' } | { outcome: 'invalid-payload'; error: string };

const payloadSchema = z.looseObject({ action: z.string().max(100).optional() });

/** Takes a delivery whose signature is good. Rejects when Redis did not confirm the write. */
export async function receive(context: ServiceContext, { name, id, body }: Delivery): Promise<Reception> {
  if (!name) return { outcome: 'invalid-payload', error: 'the X-GitHub-Event header is missing' };

  const config = context.config();
  const origin: Origin = {
    source: 'gh-webhook',
    event: name,
    deliveryId: id ?? createHash('sha256').update(body).digest('hex'),
  };
  const enabled = config.routing.enabled && config.webhooks.ghWebhook.events.includes(name);
  let translation: Translation | undefined;
  try {
    const payload = payloadSchema.parse(decode(body));
    origin.action = payload.action;
    translation = enabled ? translate(payload, origin, Date.now()) : undefined;
    if (translation?.outcome === 'event') checkTextSizes(translation.event);
  } catch (error) {
    return { outcome: 'invalid-payload', error: describe(error) };
  }

  if (translation?.outcome === 'event') {
    await awaitLinkedPulls(context, translation.event.item);
    const received = auditEvent('webhook.received', { action: origin.action, verified: true });
    return { outcome: await accept(context, translation.event, received) };
  }
  const transaction = context.store.transaction();
  if (translation?.outcome === 'checks') {
    for (const request of translation.requests) requestChecks(context, transaction, request);
    const fields = { ...traceFields({ origin }), action: origin.action, verified: true };
    context.audit.within(transaction, auditEvent('webhook.received', fields));
    await transaction.commit();
    return { outcome: 'accepted' };
  }
  const reason = translation?.reason ?? 'disabled-event';
  context.audit.within(
    transaction,
    auditEvent('routing.dropped', { ...traceFields({ origin }), action: origin.action, reason }),
  );
  await transaction.commit();
  return { outcome: 'ignored' };
}

/** Goes by the body, not the content type, which proxies and `curl -d` get wrong. */
function decode(body: Buffer): unknown {
  const text = body.toString('utf8');
  const form = /^\s*[{[]/.test(text) ? null : new URLSearchParams(text).get('payload');
  checkJsonSize(form ?? text);
  return JSON.parse(form ?? text);
}

function describe(error: unknown): string {
  // JSON.parse quotes its input, which must stay out of the log.
  if (error instanceof SyntaxError) return 'the body is neither JSON nor a form with JSON in its payload field';
  const issue = error instanceof ZodError ? error.issues[0] : undefined;
  return issue ? `${issue.path.join('.') || 'payload'}: ${issue.message}` : errorText(error);
}
