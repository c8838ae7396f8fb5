import { settingsFor } from '../../libs/config/settings.ts';
import type { Repository } from '../../libs/domain/work-item.ts';
import type { Connected } from '../../libs/platform/connect.ts';
import type { Failure } from '../../libs/platform/errors.ts';
import { backoffMs, type Verdict, type Work } from '../../libs/queue/consume.ts';

/** How long a write outlasts an outage of its platform, and a token that nobody has mended. */
const PATIENCE_MS = 24 * 3_600_000;
const CREDENTIALS_PATIENCE_MS = 7 * PATIENCE_MS;
/** Allows for our clock being ahead of the platform's. */
export const CLOCK_SKEW_MS = 3_600_000;

/** When to try a failed write again. Undefined when it is given up. */
export function retryAfter(
  { config }: Connected,
  { head, attempt }: Work<unknown>,
  repository: Repository,
  failure: Failure,
): Extract<Verdict, { outcome: 'retry' }> | undefined {
  const { error } = failure;
  const age = Date.now() - head.at;
  const at = Date.now() + backoffMs(settingsFor(config(), repository).retryDelaySeconds, attempt);
  if (failure.kind === 'rate-limited') return { outcome: 'retry', at: failure.until, isFree: true, error };
  if (failure.kind === 'transient') return age < PATIENCE_MS ? { outcome: 'retry', at, error } : undefined;
  return failure.needsCredentials && age < CREDENTIALS_PATIENCE_MS
    ? { outcome: 'retry', at, error, isBlocked: true }
    : undefined;
}
