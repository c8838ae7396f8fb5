import { type Consumer, consume, type Verdict, type Work } from '../queue/consume.ts';
import type { Drainer } from '../queue/drain-lane.ts';
import type { ServiceContext } from '../runtime/service.ts';
import { platformsInUse } from './registry.ts';

/** In case the key that was woken has gone to another replica. */
const LONGEST_WAIT_MS = 3000;

/** For a lane whose entries ask a platform. Each platform has `concurrency` workers, so one that hangs takes no other's. */
export function consumeApart<Payload>(
  context: ServiceContext,
  consumer: Consumer<Payload>,
  concurrency: number,
): Drainer {
  const shares = new Map<string | undefined, { busy: number; waiting: Set<string> }>();

  async function handle(work: Work<Payload>): Promise<Verdict> {
    const provider = providerIn(work.head.payload);
    const share = shares.get(provider) ?? { busy: 0, waiting: new Set() };
    shares.set(provider, share);
    if (share.busy >= concurrency) {
      share.waiting.add(work.key);
      return { outcome: 'wait', until: Date.now() + LONGEST_WAIT_MS };
    }
    share.waiting.delete(work.key);
    share.busy++;
    try {
      return await consumer.handle(work);
    } finally {
      share.busy--;
      const [next] = share.waiting;
      if (next !== undefined && share.waiting.delete(next)) consumer.lane.waker.wake(next);
    }
  }
  return consume(context, { ...consumer, handle }, concurrency * platformsInUse(context.config()).length);
}

/** Every such entry names a place or a repository somewhere. */
function providerIn(value: unknown): string | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if ('provider' in value) return String(value.provider);
  for (const part of Object.values(value)) {
    const provider = providerIn(part);
    if (provider) return provider;
  }
  return undefined;
}
