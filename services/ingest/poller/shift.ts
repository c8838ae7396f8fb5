import { setTimeout as sleep } from 'node:timers/promises';
import type { Config } from '../../../libs/config/schema.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { type Failure, failureOf } from '../../../libs/platform/errors.ts';
import type { Platform } from '../../../libs/platform/types.ts';
import { type Lease, readPollStatus, readSchedule, type Schedule, schedules } from '../../../libs/store/polls.ts';
import type { ActiveSessions } from './active-sessions.ts';
import { type Due, whatIsDue } from './due.ts';
import { glance } from './glance.ts';
import { Pacer } from './pacer.ts';
import { pollRepository } from './poll-repository.ts';
import { horizonsOf, readBeginning, runCycle } from './run-cycle.ts';
import type { Target } from './targets.ts';

/** GitHub asks for few requests at once, but a repository that hangs must not hold up the others. */
const CONCURRENT_LOOKS = 4;
/** Then the lease is given up at the next chance, for `the-loop poll --once`. */
const LONGEST_SHIFT_MS = 60_000;
const SAVE_EVERY_MS = 5000;
const LONGEST_TICK_MS = 1000;

/** What outlasts a shift. */
export interface Poller {
  context: Connected;
  active: ActiveSessions;
  startedAt: number;
  /** Since when each source has been ours to poll. */
  listedSince: ReadonlyMap<string, number>;
  signal: AbortSignal;
}

export function tickMs({ polling }: Config): number {
  return Math.min(LONGEST_TICK_MS, Math.min(polling.intervalSeconds, polling.activeSeconds) * 250);
}

export async function readDue(poller: Poller, platform: Platform, known?: Schedule): Promise<Due> {
  const { store, config } = poller.context;
  const [status, schedule, active] = await Promise.all([
    readPollStatus(store, platform.name),
    known ?? readSchedule(store, platform.name),
    poller.active.targets(),
  ]);
  const { startedAt } = poller;
  return whatIsDue({ config: config(), platform, status, schedule, active, startedAt, now: Date.now() });
}

/** One holding of a platform's lease. Active repositories are looked at while a cycle runs, since that can take minutes. */
export class Shift {
  readonly #ending = new AbortController();
  readonly #pacer: Pacer;
  #cycle: Promise<void> | undefined;
  readonly #looks = new Map<string, Promise<void>>();
  /** When each look that has not begun was first found due. */
  readonly #dueAt = new Map<string, number>();
  /** The latest poll of each repository, which the next waits for. */
  readonly #polls = new Map<string, Promise<unknown>>();
  #saved: { text: string; topics: string; at: number };
  #wake = (): void => {};

  constructor(
    private readonly poller: Poller,
    private readonly platform: Platform,
    private readonly lease: Lease,
    private readonly schedule: Schedule,
  ) {
    const tracker = poller.context.platforms.tracker({ provider: platform.name });
    this.#pacer = new Pacer(schedule, platform, tracker, this.#ending.signal);
    this.#saved = this.#snapshot();
  }

  /** Until nothing runs and nothing is due. */
  async run(): Promise<void> {
    const { context, signal } = this.poller;
    const beganAt = Date.now();
    const end = (): void => this.#ending.abort();
    signal.addEventListener('abort', end);
    try {
      while (!signal.aborted && !this.lease.isLost()) {
        const isInCycle = this.#cycle !== undefined;
        if (isInCycle || Date.now() - beganAt < LONGEST_SHIFT_MS) {
          const due = await readDue(this.poller, this.platform, this.schedule);
          // One that has ended meanwhile was still due when that was read.
          this.#begin(isInCycle ? { looks: due.looks } : due);
        }
        if (!this.#cycle && this.#looks.size === 0) break;
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
          void sleep(tickMs(context.config()), undefined, { ref: false }).then(resolve);
        });
        const { topics, at } = this.#saved;
        if (topics !== this.#snapshot().topics || Date.now() - at >= SAVE_EVERY_MS) await this.#save();
      }
    } finally {
      signal.removeEventListener('abort', end);
      end();
      await Promise.all([this.#cycle, ...this.#looks.values()]);
      await this.#save();
    }
  }

  #begin({ cycle, looks }: Due): void {
    // With a least pause, a cycle and a look would ask for the same listing too soon after one another.
    const isExclusive = this.schedule.leastPauseMs > 0;
    if (cycle && !(isExclusive && this.#looks.size > 0))
      this.#cycle = this.#track(this.#runCycle(cycle), () => {
        this.#cycle = undefined;
      });
    for (const [name, target] of isExclusive && this.#cycle ? [] : looks) {
      if (this.#looks.has(name)) continue;
      const dueAt = this.#dueAt.get(name) ?? Date.now();
      this.#dueAt.set(name, dueAt);
      if (this.#looks.size >= CONCURRENT_LOOKS) continue;
      this.#looks.set(
        name,
        this.#track(this.#look(name, target, dueAt), () => this.#looks.delete(name)),
      );
    }
  }

  async #track(work: Promise<unknown>, onEnd: () => void): Promise<void> {
    await work.catch((error: unknown) => {
      this.poller.context.log.debug({ err: error }, 'a poll failed and will be repeated');
      // The cycle is still due, and would otherwise begin again at once.
      return sleep(tickMs(this.poller.context.config()));
    });
    onEnd();
    this.#wake();
  }

  async #runCycle({ scope, pauseMs }: NonNullable<Due['cycle']>): Promise<void> {
    const { context, active, listedSince } = this.poller;
    const pace = this.#pacer.beginCycle(pauseMs);
    await runCycle(context, this.lease, {
      ...{ platform: this.platform, sources: context.config().polling.sources, scope, listedSince, pace },
      signal: this.#ending.signal,
      onRecords: (records) => active.know(records),
      alone: (name, poll) => this.#alone(name, poll),
    });
    this.#pacer.account();
    pace.end();
    const { looks } = this.schedule;
    const stillActive = await active.targets();
    for (const name of Object.keys(looks)) if (!stillActive.has(name)) delete looks[name];
  }

  async #look(name: string, target: Target, dueAt: number): Promise<void> {
    const { context } = this.poller;
    await this.#pacer.awaitLook(dueAt, context.config().polling.activeSeconds * 1000);
    if (this.#ending.signal.aborted) return;
    // The cycle reports what is wrong with a repository.
    const failure = await this.#alone(name, () => this.#pollIfNeeded(name, target)).catch(failureOf);
    const failures = failure && failure.kind !== 'rate-limited' ? (this.schedule.looks[name]?.failures ?? 0) + 1 : 0;
    this.schedule.looks[name] = { at: Date.now(), failures };
    this.#dueAt.delete(name);
    this.#pacer.account();
  }

  async #pollIfNeeded(name: string, target: Target): Promise<Failure | undefined> {
    const { context, listedSince } = this.poller;
    const need = this.schedule.leastPauseMs > 0 ? 'poll' : await glance(context, name, target);
    if (need === 'nothing') return undefined;
    const horizons = horizonsOf({ listedSince }, await readBeginning(context), name, target);
    const assignment = { name, target, lease: this.lease, ...horizons, isPartlyWatched: true };
    return (await pollRepository(context, { ...assignment, sweeps: () => need === 'sweep' })).failure;
  }

  #alone<Result>(name: string, poll: () => Promise<Result>): Promise<Result> {
    const result = Promise.resolve(this.#polls.get(name)).then(poll, poll);
    this.#polls.set(name, result);
    return result;
  }

  #snapshot(): { text: string; topics: string; at: number } {
    return { text: JSON.stringify(this.schedule), topics: Object.keys(this.schedule.slowed).join(), at: Date.now() };
  }

  async #save(): Promise<void> {
    const before = this.#saved.text;
    this.#saved = this.#snapshot();
    if (this.#saved.text === before) return;
    const transaction = this.lease.transaction();
    schedules(this.poller.context.store).put(transaction, this.platform.name, this.schedule);
    await transaction.commit();
  }
}
