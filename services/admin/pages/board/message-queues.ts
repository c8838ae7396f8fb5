import type { JobStatus, QueueJob, QueueJobJson } from '@bull-board/api/typings/app';
import type { DeliveryView } from '../../../../libs/api/delivery-view.ts';
import type { ServiceContext } from '../../../../libs/runtime/service.ts';
import { retryDelivery } from '../../act-on-delivery.ts';
import { ApiError } from '../../api-error.ts';
import { listDeliveries } from '../../list-deliveries.ts';
import { refuseChange, ViewAdapter } from './view-adapter.ts';

function describe({
  id,
  workItem,
  link,
  reason,
  explanation,
  attempts,
  lastError,
  heading,
  excerpt,
  acceptedAt,
}: DeliveryView): QueueJobJson {
  return {
    id,
    name: `${workItem} · ${heading}`,
    data: { workItem, link, reason, explanation, attempts, lastError, excerpt },
    timestamp: Date.parse(acceptedAt),
    attemptsMade: attempts,
    failedReason: lastError ?? '',
    stacktrace: null,
    progress: 0,
    returnvalue: null,
    opts: {},
  };
}

function externalJobUrl({ data }: QueueJobJson): { href: string; displayText: string } {
  return { href: /^https?:\/\//i.test(data.link) ? data.link : '/', displayText: 'GitHub' };
}

/** Undelivered messages, each as a job. */
export function messageQueues(context: ServiceContext): ViewAdapter[] {
  async function retry(id: string): Promise<void> {
    const { exitCode, messages } = await retryDelivery(context, id, 'bull-board');
    if (exitCode !== 0) throw new ApiError(409, messages.map(({ text }) => text).join('\n'));
  }

  const jobsIn = (state: DeliveryView['state'], status: JobStatus) => async (): Promise<QueueJob[]> =>
    (await listDeliveries(context))
      .filter((delivery) => delivery.state === state)
      .map((delivery) => ({
        opts: {},
        toJSON: () => describe(delivery),
        getState: async () => status,
        retry: () => retry(delivery.id),
        promote: refuseChange,
        remove: refuseChange,
      }));

  return [
    new ViewAdapter(context.store.redis, {
      name: 'held',
      description: 'Messages that wait for their agent, in order. Each says why.',
      status: 'waiting',
      jobs: jobsIn('waiting', 'waiting'),
      readOnlyMode: true,
      externalJobUrl,
    }),
    new ViewAdapter(context.store.redis, {
      name: 'given-up',
      description: 'Messages that ran out of attempts. Retry sends one again, labelled late.',
      status: 'failed',
      jobs: jobsIn('given-up', 'failed'),
      externalJobUrl,
    }),
  ];
}
