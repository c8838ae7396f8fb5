import { createHash } from 'node:crypto';
import { ZodError, z } from 'zod';
import { settingsFor } from '../../../libs/config/settings.ts';
import type { TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import { type Origin, type Place, type Repository, workItemId } from '../../../libs/domain/work-item.ts';
import { auditEvent, traceFields } from '../../../libs/event-log/audit-event.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import type { Translation } from '../../../libs/platform/tracker.ts';
import type { Platform } from '../../../libs/platform/types.ts';
import { findSession } from '../../../libs/store/links.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { accept, untilRouted } from '../accept.ts';
import { requestChecks } from '../pulls/inspect-checks.ts';

export interface Delivery {
  name: string | undefined;
  id: string | undefined;
  body: Buffer;
}

export type Reception =
  { outcome: 'accepted' | 'duplicate' | 'ignored' } | { outcome: 'invalid-payload'; error: string };

const payloadSchema = z.looseObject({ action: z.string().max(100).optional() });

/** Half of the time that a webhook has for its answer. */
const ROUTING_PATIENCE_MS = 750;
/** One ticket's webhooks share a wait, so they leave it in the order that they came. */
const waits = new Map<string, Promise<unknown>>();

/** Takes a delivery whose signature is good. Rejects when Redis did not confirm the write. */
export async function receive(
  context: Connected,
  platform: Platform,
  { name, id, body }: Delivery,
): Promise<Reception> {
  const { store, lanes, audit } = context;
  const { webhook } = context.platforms.tracker({ provider: platform.name });
  if (!name) return { outcome: 'invalid-payload', error: `the ${webhook.headers.event} header is missing` };
  const config = await context.settledConfig();
  const { name: source, events } = platform.webhook(config);
  const origin: Origin = { source, event: name, deliveryId: id ?? createHash('sha256').update(body).digest('hex') };

  let translation: Translation | undefined;
  try {
    const payload = payloadSchema.parse(decode(body));
    origin.action = payload.action;
    if (config.routing.enabled && (events?.includes(name) ?? true))
      translation = webhook.translate(payload, origin, Date.now());
    const repository = translation && repositoryIn(translation);
    if (repository && !settingsFor(config, repository).enabled) translation = undefined;
    if (translation?.outcome === 'event') checkTextSizes(translation.event);
    if (translation?.outcome === 'checks' && translation.edit) checkTextSizes(translation.edit);
  } catch (error) {
    return { outcome: 'invalid-payload', error: describe(error) };
  }

  if (
    translation?.outcome === 'checks' &&
    translation.isPass &&
    !(await mayBeShown(context, translation.request.repository))
  )
    translation = { outcome: 'ignored', reason: 'ignored-action' };
  const fields = { ...traceFields({ origin }), action: origin.action };
  if (translation?.outcome === 'event') {
    await awaitLinkedPulls(context, translation.event.item);
    const received = auditEvent('webhook.received', { action: origin.action, verified: true });
    return { outcome: await accept(context, translation.event, received) };
  }
  if (translation?.outcome === 'checks' && translation.edit) {
    const received = auditEvent('webhook.received', { action: origin.action, verified: true });
    await accept(context, translation.edit, received);
  }
  const transaction = store.transaction();
  const reason = translation ? translation.outcome === 'ignored' && translation.reason : 'disabled-event';
  if (translation?.outcome === 'checks') requestChecks(context, transaction, translation.request);
  if (translation?.outcome === 'labels') {
    const { place, since } = translation;
    // Under a key of its own, so that no briefing waits behind it.
    lanes.lookups.append(transaction, `labels:${workItemId(place)}`, { kind: 'labels', place, since, origin });
  }
  audit.within(
    transaction,
    reason
      ? auditEvent('routing.dropped', { ...fields, reason })
      : auditEvent('webhook.received', { ...fields, verified: true }),
  );
  await transaction.commit();
  return { outcome: reason ? 'ignored' : 'accepted' };
}

/** Whether a status comment could show the checks of this repository. */
async function mayBeShown({ config, store }: Connected, repository: Repository): Promise<boolean> {
  const { progress, ci } = settingsFor(config(), repository);
  return progress.enabled && ci.enabled && (await store.links.size()) > 0;
}

function repositoryIn(translation: Translation): Repository | undefined {
  if ('event' in translation) return translation.event.item;
  if ('request' in translation) return translation.request.repository;
  return 'place' in translation ? translation.place : undefined;
}

/** Lets what was written just before, on the other pull requests of this ticket's session, go first. */
function awaitLinkedPulls(context: Connected, ticket: Place): Promise<unknown> {
  const id = workItemId(ticket);
  const wait =
    waits.get(id) ??
    findSession(context.store, ticket)
      .then((record) => {
        const others = (record?.pulls ?? []).map(({ place }) => workItemId(place)).filter((each) => each !== id);
        return untilRouted(context, others, ROUTING_PATIENCE_MS);
      })
      // Only the write may refuse a webhook.
      .catch(() => {})
      .finally(() => waits.delete(id));
  waits.set(id, wait);
  return wait;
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

const DEEPEST_NESTING = 64;
/** Parsed, an empty object takes some twenty times the room of its text. */
const MOST_VALUES = 500_000;
/** Four times the 65,536 characters that a comment may usually have, each of up to four bytes. */
const LONGEST_TEXT = 262_144;

/** Throws before `JSON.parse` would build something huge. Whether the text is JSON at all is left to that. */
function checkJsonSize(json: string): void {
  let [depth, values, isInString] = [0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') isInString = !isInString;
    else if (isInString) at += character === '\\' ? 1 : 0;
    else if (character === '}' || character === ']') depth--;
    else if (character === '{' || character === '[' || character === ',') {
      if (character !== ',' && ++depth > DEEPEST_NESTING)
        throw new Error(`the JSON is nested more than ${DEEPEST_NESTING} deep`);
      if (++values > MOST_VALUES) throw new Error(`the JSON holds more than ${MOST_VALUES} values`);
    }
  }
}

/** Throws when a text that we would store and pass on is longer than that. */
function checkTextSizes(event: TicketEvent): void {
  const texts = {
    "the ticket's title": event.item.title,
    "the ticket's body": event.ticket.body,
    'the comment': 'body' in event ? event.body : '',
  };
  for (const [name, { length }] of Object.entries(texts)) {
    if (length > LONGEST_TEXT) throw new Error(`${name} has ${length} characters, and the limit is ${LONGEST_TEXT}`);
  }
}
