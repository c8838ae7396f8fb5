import { errorText } from '../text/error-text.ts';

export type Failure = { error: string; status?: number } & (
  | { kind: 'rate-limited'; until: number }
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
  if (status >= 500 || status === 408 || status === 429) return new PlatformError({ kind: 'transient', status, error });
  return new PlatformError({ kind: 'permanent', status, error, needsCredentials: status === 401 });
}

/** Anything else that went wrong, such as an answer of the wrong shape, is worth another try. */
export function failureOf(thrown: unknown): Failure {
  return thrown instanceof PlatformError ? thrown.failure : { kind: 'transient', error: errorText(thrown) };
}

export function statusOf(thrown: unknown): number | undefined {
  return failureOf(thrown).status;
}

/** Undefined when asking again would not help: it is gone, hidden from us, or unknown to this server. */
export async function ifThere<Value>(reading: Promise<Value> | undefined): Promise<Value | undefined> {
  try {
    return await reading;
  } catch (thrown) {
    const failure = failureOf(thrown);
    // A bad token says nothing about the thing asked for.
    if (failure.kind === 'permanent' && !failure.needsCredentials) return undefined;
    throw thrown;
  }
}

/** Undefined for a 404 alone. */
export function unlessMissing<Value>(reading: Promise<Value>): Promise<Value | undefined> {
  return reading.catch((thrown: unknown) => {
    if (statusOf(thrown) === 404) return undefined;
    throw thrown;
  });
}
