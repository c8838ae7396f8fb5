import { BullMQAdapter } from '@bull-board/api/bullMQAdapter';
import type { ServiceContext } from '../../../../libs/runtime/service.ts';

/** Read-only, because a retry by hand would run two drains of one list at once. */
export async function drainQueues({ store, lanes }: ServiceContext): Promise<BullMQAdapter[]> {
  const heartbeats = await store.heartbeats.all();
  const runners = [...new Set([...heartbeats.values()].flatMap(({ runner }) => runner ?? []))].sort();
  return Object.values(lanes)
    .flatMap((lane) => (typeof lane === 'function' ? runners.map((runner) => lane(runner)) : lane))
    .map(
      ({ waker }) =>
        new BullMQAdapter(waker.queue, {
          readOnlyMode: true,
          description: 'Each job wakes a worker to drain one ordered list. The messages are not in the jobs.',
        }),
    );
}
