import { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import { KEY_PREFIX } from '../store/keys.ts';

/** The one place that adds drain jobs: a producer with other options would lose wakes. */
export class Waker {
  readonly queueName: string;
  readonly #redis: Redis;
  readonly #delayMs: number;
  readonly #gathering = new Set<string>();
  #queue: Queue | undefined;

  constructor(redis: Redis, queueName: string, delayMs: number) {
    this.#redis = redis;
    this.queueName = queueName;
    this.#delayMs = delayMs;
  }

  get queue(): Queue {
    this.#queue ??= new Queue(this.queueName, {
      connection: this.#redis,
      prefix: KEY_PREFIX,
      // Without both, a queue first used while Redis is away stays broken.
      skipWaitingForReady: true,
      skipVersionCheck: true,
      streams: { events: { maxLen: 100 } },
    }).on('error', () => {});
    return this.#queue;
  }

  /** Never fails: the sweeper repeats a wake that did not arrive. */
  wake(key: string): void {
    if (this.#gathering.has(key)) return;
    this.#gathering.add(key);
    const add = (): void => {
      this.#gathering.delete(key);
      this.queue
        .add(
          'drain',
          { key },
          { deduplication: { id: key, keepLastIfActive: true }, removeOnComplete: true, removeOnFail: true },
        )
        .catch(() => {});
    };
    if (this.#delayMs > 0) setTimeout(add, this.#delayMs).unref();
    else queueMicrotask(add);
  }
}
