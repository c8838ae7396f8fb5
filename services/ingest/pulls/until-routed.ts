import { setTimeout as sleep } from 'node:timers/promises';
import type { ServiceContext } from '../../../libs/runtime/service.ts';

const PAUSE_MS = 10;

/**
 * A pull request's events wait in its lane while GitHub is asked about them, and another ticket's event for the same
 * session would overtake them there. This lets them go first, but a `stop` must not wait out an outage.
 */
export async function untilRouted(
  { lanes }: ServiceContext,
  pullIds: readonly string[],
  patienceMs: number,
): Promise<'routed' | 'stuck'> {
  const calledAt = Date.now();
  for (;;) {
    const heads = (await Promise.all(pullIds.map((id) => lanes.pulls.peek(id, 1)))).flat();
    if (heads.length === 0) return 'routed';
    if (heads.every(({ at }) => Date.now() - Math.min(at, calledAt) >= patienceMs)) return 'stuck';
    await sleep(PAUSE_MS);
  }
}
