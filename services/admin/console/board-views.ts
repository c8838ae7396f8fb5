import { BaseAdapter } from '@bull-board/api/dist/queueAdapters/base.js';
import type {
  JobCounts,
  JobStatus,
  QueueAdapterOptions,
  QueueJob,
  QueueJobJson,
  QueueMetrics,
  Status,
} from '@bull-board/api/typings/app';
import type { DeliveryView } from '../../../libs/api/diagnosis.ts';
import type { Notice } from '../../../libs/domain/notice.ts';
import { PLATFORMS } from '../../../libs/platform/registry.ts';
import { listStuck, type Stuck } from '../../../libs/queue/consume.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { ApiError, isoTime } from '../api.ts';
import { listDeliveries } from '../deliveries/list.ts';
import { actOnDeliveries } from '../deliveries/routes.ts';

/** A list that is read afresh at every request, and shown as if it were a queue. */
interface View extends Partial<QueueAdapterOptions> {
  name: string;
  /** The one state that all its jobs are in. */
  status: JobStatus;
  rows(): Promise<Row[]>;
  retry?(id: string): Promise<void>;
  remove?(id: string): Promise<void>;
}

interface Row {
  id: string;
  name: string;
  timestamp: number;
  data: { workItem: string; link: string; attempts: number; lastError: string | null };
}

/** What has not reached an agent or a ticket, each as a job. */
export function viewQueues(context: ServiceContext): BaseAdapter[] {
  const { store, lanes } = context;
  const act =
    (verb: 'retry' | 'drop') =>
    async (id: string): Promise<void> => {
      const { exitCode, messages } = await actOnDeliveries(context, verb, { ids: [id], actor: 'bull-board' });
      if (exitCode !== 0) throw new ApiError(409, messages.map(({ text }) => text).join('\n'));
    };
  const deliveries = (state: DeliveryView['state'], isClosed?: true) => async (): Promise<Row[]> =>
    (await listDeliveries(context))
      .filter((delivery) => delivery.state === state && delivery.isSessionClosed === isClosed)
      .map(deliveryRow);

  const views: View[] = [
    {
      name: 'held',
      description: 'Messages that wait for their agent, in order. Each says why.',
      status: 'waiting',
      rows: deliveries('waiting'),
    },
    {
      name: 'given-up',
      description: 'Messages that ran out of attempts. Retry sends one again, labelled late.',
      status: 'failed',
      rows: deliveries('given-up'),
      retry: act('retry'),
    },
    {
      name: 'given-up-closed',
      description: 'The same, of closed sessions. A new start reads the thread, and so these. Remove discards one.',
      status: 'failed',
      rows: deliveries('given-up', true),
      remove: act('drop'),
    },
    {
      name: 'set-aside',
      description: 'Entries that could not be read or decided. Retry queues one again, and Remove discards it.',
      status: 'failed',
      rows: deliveries('set-aside'),
      retry: act('retry'),
      remove: act('drop'),
    },
    {
      name: 'stuck-notices',
      description: 'Comments that could not be posted yet. Each is tried again, and its later ones wait behind it.',
      status: 'failed',
      rows: async () => (await listStuck(store, lanes.notices)).map(noticeRow),
    },
  ];
  // Bull Board asks its first queue about Redis.
  return views.map((view) => new ViewAdapter(view, store.info));
}

function deliveryRow({ id, state: _state, heading, acceptedAt, ...data }: DeliveryView): Row {
  return { id, name: [data.workItem, heading].filter(Boolean).join(' · '), timestamp: Date.parse(acceptedAt), data };
}

function noticeRow({ head, tries }: Stuck<Notice>): Row {
  const { ref: workItem, content } = head.payload;
  const reason = tries.isBlocked ? 'blocked' : 'failed';
  const lastError = tries.error ?? null;
  const data = { workItem, link: '', reason, attempts: tries.count, lastError, nextTryAt: isoTime(tries.notBefore) };
  return { id: head.id, name: `${workItem} · ${content.kind}`, timestamp: head.at, data };
}

/** Leads to the comment, or where there is none, to the console. */
function externalJobUrl({ data: { link, workItem } }: QueueJobJson): { href: string; displayText: string } {
  const platform = /^https?:\/\//i.test(link) && PLATFORMS.find(({ name }) => workItem.startsWith(`${name}:`));
  if (platform) return { href: link, displayText: platform.title };
  return { href: workItem ? `/?${new URLSearchParams({ ref: workItem })}` : '/', displayText: 'Console' };
}

async function refuseChange(): Promise<never> {
  throw new ApiError(405, 'That does not work here. Use `the-loop deliveries release` or `the-loop deliveries drop`.');
}

class ViewAdapter extends BaseAdapter {
  constructor(
    private readonly view: View,
    readonly getRedisInfo: BaseAdapter['getRedisInfo'],
  ) {
    // As `bullmq`, Bull Board would look for flows in a queue that does not exist.
    super('bull', { ...view, readOnlyMode: !view.retry && !view.remove, allowRetries: !!view.retry, externalJobUrl });
  }

  async #jobs(): Promise<QueueJob[]> {
    const { rows, status, retry = refuseChange, remove = refuseChange } = this.view;
    const unused = { stacktrace: null, progress: 0, returnvalue: null, opts: {} };
    return (await rows()).map((row) => ({
      opts: {},
      toJSON: () => ({ ...unused, ...row, attemptsMade: row.data.attempts, failedReason: row.data.lastError ?? '' }),
      getState: async () => status,
      retry: () => retry(row.id),
      remove: () => remove(row.id),
      promote: refuseChange,
    }));
  }

  getName = (): string => this.view.name;
  getStatuses = (): Status[] => ['latest', this.view.status];
  getJobStatuses = (): JobStatus[] => [this.view.status];

  async getJobCounts(): Promise<JobCounts> {
    return { [this.view.status]: (await this.#jobs()).length };
  }

  async getJobs(statuses: JobStatus[], start: number = 0, end: number = Infinity): Promise<QueueJob[]> {
    return statuses.includes(this.view.status) ? (await this.#jobs()).slice(start, end + 1) : [];
  }

  async getJob(id: string): Promise<QueueJob | undefined> {
    return (await this.#jobs()).find((job) => job.toJSON().id === id);
  }

  getJobLogs = async (): Promise<string[]> => [];
  getJobSchedulers = async (): Promise<never[]> => [];
  getJobSchedulersCount = async (): Promise<number> => 0;
  getGlobalConcurrency = async (): Promise<null> => null;
  getMetrics = async (): Promise<QueueMetrics> => ({ meta: { count: 0, prevTS: 0, prevCount: 0 }, data: [], count: 0 });
  isPaused = async (): Promise<boolean> => false;

  addJob = refuseChange;
  clean = refuseChange;
  empty = refuseChange;
  obliterate = refuseChange;
  pause = refuseChange;
  promoteAll = refuseChange;
  removeJobScheduler = refuseChange;
  resume = refuseChange;
  runJobSchedulerNow = refuseChange;
  setGlobalConcurrency = refuseChange;
  updateJobScheduler = refuseChange;
}
