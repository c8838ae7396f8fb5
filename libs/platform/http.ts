import type { Response } from 'undici';
import type { z } from 'zod';
import { auditEvent } from '../event-log/audit-event.ts';
import { fetchOutside, type OutsideRequest } from '../runtime/fetch.ts';
import type { ServiceContext } from '../runtime/service.ts';
import { errorText } from '../text/error-text.ts';
import { PlatformError, shapeProblem } from './errors.ts';
import { REQUEST_TIMEOUT_MS } from './tracker.ts';

const MOST_REDIRECTS = 3;
const REMEMBERED_ENTRIES = 1000;

/** One request to a platform. When no answer comes, it throws the innermost cause. */
export async function send(url: string | URL, init: OutsideRequest, redirects = 0): Promise<Response> {
  const signal = init.signal ?? AbortSignal.timeout(REQUEST_TIMEOUT_MS);
  // What was renamed or moved answers 301, after which fetch would turn a POST into a GET.
  const redirect = init.redirect ?? (init.method === 'GET' ? 'follow' : 'manual');
  const response = await fetchOutside(url, { ...init, signal, redirect }).catch((thrown: unknown) => {
    throw new Error(causeOf(thrown));
  });
  const next = new URL(response.headers.get('location') ?? url, url);
  const isMoved = [301, 307, 308].includes(response.status) && next.origin === new URL(url).origin;
  if (!isMoved || redirects >= MOST_REDIRECTS) return response;
  await response.body?.cancel();
  return send(next, { ...init, signal }, redirects + 1);
}

export function causeOf(thrown: unknown): string {
  if (thrown instanceof AggregateError) return causeOf(thrown.errors[0]);
  return thrown instanceof Error && thrown.cause instanceof Error ? causeOf(thrown.cause) : errorText(thrown);
}

/** A proxy's sign-in page comes with a 200, and its refusal with a 403 or 404. Neither says anything of what was asked. */
export function notFromApi(setting: string, status?: number): string {
  return `the reply${status ? ` (${status})` : ''} is cut short, or is not one of its API; check ${setting} and any proxy`;
}

export function readReply<Value>(title: string, schema: z.ZodType<Value>, reply: unknown): Value {
  const { data, error } = schema.safeParse(reply);
  if (!error) return data;
  throw new PlatformError({ kind: 'transient', error: `${title}'s reply ${shapeProblem(error)}` });
}

/** Reads a listing's entries. One that makes no sense is logged once and passed over, so that it costs no other. */
export type EntryReader = <Value>(listing: string, schema: z.ZodType<Value>, entries: readonly unknown[]) => Value[];

export function entryReader({ audit }: Pick<ServiceContext, 'audit'>): EntryReader {
  const logged = new Set<string>();
  return (listing, schema, entries) =>
    entries.flatMap((entry) => {
      const { data, error: problem } = schema.safeParse(entry);
      if (!problem) return [data];
      const id = String(Object(entry).id ?? '').slice(0, 20);
      const error = `entry ${id} of ${listing} is passed over, because it ${shapeProblem(problem)}`;
      if (logged.size >= REMEMBERED_ENTRIES) logged.clear();
      if (!logged.has(error)) void audit.alone(auditEvent('poll.item_error', { error, will_retry: false }));
      logged.add(error);
      return [];
    });
}
