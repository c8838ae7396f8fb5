import { ZodError } from 'zod';
import { errorText } from '../text/error-text.ts';

export type Failure = {
  error: string;
  status?: number;
} /** With `isPartial`, only requests of this sort are held. */ & (
  | { kind: 'rate-limited'; until: number; isPartial?: boolean }
  | { kind: 'transient' }
  /** With `needsCredentials`, the same request will work once the operator has mended the token or key. */
  | { kind: 'permanent'; needsCredentials?: boolean }
);

/** What a tracker or a code host throws when a request fails. */
export class PlatformError extends Error {
  constructor(readonly failure: Failure) {
    super(failure.error);
  }

  /** Undefined when no answer came. */
  get status(): number | undefined {
    return this.failure.status;
  }
}

/** The request was not sent, because the operator has credentials to supply or mend. */
export function credentialsError(error: string): PlatformError {
  return new PlatformError({ kind: 'permanent', error, needsCredentials: true });
}

/** For a request that a platform refused, or with no `status`, did not answer. */
export function requestError(title: string, status: number | undefined, cause: string): PlatformError {
  if (status === undefined) return new PlatformError({ kind: 'transient', error: `${title} did not answer: ${cause}` });
  const error = `${title} answered ${status}: ${cause.slice(0, 300)}`;
  // GitHub's limit on a quick run of comments poses as a validation error.
  const isTooSoon = status === 422 && /submitted too quickly/i.test(cause);
  if (status >= 500 || status === 408 || status === 429 || isTooSoon)
    return new PlatformError({ kind: 'transient', status, error });
  return new PlatformError({ kind: 'permanent', status, error, needsCredentials: status === 401 });
}

/** Anything else that went wrong, such as an answer of the wrong shape, is worth another try. */
export function failureOf(thrown: unknown): Failure {
  if (thrown instanceof PlatformError) return thrown.failure;
  const error = thrown instanceof ZodError ? `what was read ${shapeProblem(thrown)}` : errorText(thrown);
  return { kind: 'transient', error };
}

/** Ends a sentence. A ZodError's own message is a dump of JSON. */
export function shapeProblem({ issues: [issue] }: ZodError): string {
  return issue?.path.length ? `has no usable ${issue.path.join('.')}` : 'is not of the kind that was asked for';
}

/** Whether the next request would fail too, whatever it asks for. */
export function stopsEverything(failure: Failure): boolean {
  if (failure.kind === 'rate-limited') return !failure.isPartial;
  return failure.kind === 'permanent' && failure.needsCredentials === true;
}

export function statusOf(thrown: unknown): number | undefined {
  return failureOf(thrown).status;
}

/** Undefined when the platform itself says that there is no such thing. A refusal or an outage says nothing of that. */
export function ifThere<Value>(reading: Promise<Value> | undefined): Promise<Value | undefined> {
  return unless([404, 410], reading);
}

/** Undefined for a missing permission too. Only for a caller that has another source, or says what it lacks. */
export function ifAllowed<Value>(reading: Promise<Value>): Promise<Value | undefined> {
  return unless([403, 404, 410], reading);
}

async function unless<Value>(statuses: number[], reading: Promise<Value> | undefined): Promise<Value | undefined> {
  try {
    return await reading;
  } catch (thrown) {
    if (statuses.includes(statusOf(thrown) ?? 0)) return undefined;
    throw thrown;
  }
}
