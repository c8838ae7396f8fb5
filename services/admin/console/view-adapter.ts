import { BaseAdapter } from '@bull-board/api/dist/queueAdapters/base.js';
import type {
  JobCounts,
  JobStatus,
  QueueAdapterOptions,
  QueueJob,
  QueueMetrics,
  Status,
} from '@bull-board/api/typings/app';
import type { Redis } from 'ioredis';
import { ApiError } from '../api.ts';

interface View extends Partial<QueueAdapterOptions> {
  name: string;
  /** The one state that all its jobs are in. */
  status: JobStatus;
  jobs(): Promise<QueueJob[]>;
}

export async function refuseChange(): Promise<never> {
  throw new ApiError(405, 'Only Retry works here. Use `the-loop deliveries release` or `the-loop deliveries drop`.');
}

/** Shows Bull Board a list that is read afresh at every request, as if it were a queue. */
export class ViewAdapter extends BaseAdapter {
  readonly #redis: Redis;
  readonly #view: View;

  constructor(redis: Redis, view: View) {
    // As `bullmq`, Bull Board would look for flows in a queue that does not exist.
    super('bull', view);
    this.#redis = redis;
    this.#view = view;
  }

  getName = (): string => this.#view.name;
  getStatuses = (): Status[] => ['latest', this.#view.status];
  getJobStatuses = (): JobStatus[] => [this.#view.status];
  getRedisInfo = (): Promise<string> => this.#redis.info();

  async getJobCounts(): Promise<JobCounts> {
    return { [this.#view.status]: (await this.#view.jobs()).length };
  }

  async getJobs(statuses: JobStatus[], start: number = 0, end: number = Infinity): Promise<QueueJob[]> {
    return statuses.includes(this.#view.status) ? (await this.#view.jobs()).slice(start, end + 1) : [];
  }

  async getJob(id: string): Promise<QueueJob | undefined> {
    return (await this.#view.jobs()).find((job) => job.toJSON().id === id);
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
