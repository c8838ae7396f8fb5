import { setTimeout as sleep } from 'node:timers/promises';
import type { Tracker } from '../../../libs/platform/tracker.ts';
import type { Platform } from '../../../libs/platform/types.ts';
import type { Schedule } from '../../../libs/store/polls.ts';
import { advance, hasPlenty, type Limit, waitOf } from './pace.ts';

/** A note outlasts the wait that it tells of by this long, unless a cycle shows that it is over. */
const NOTE_MS = 60_000;
/** One wait for a new quota says nothing of the waits after it. */
const LONGEST_GUESS_MS = 3_600_000;
const LIMITS: Record<Limit, string> = { hour: 'its hourly quota', minute: 'its limit on requests a minute' };

/** One cycle's part in the pace. */
export interface CyclePace {
  /** `share` of its repositories have been polled. */
  awaitTurn(share: number): Promise<void>;
  /** Asked when a repository's sweep is due. */
  maySweep(name: string): boolean;
  end(): void;
}

/** Makes the polls of one platform wait for their turn, and notes for `status` when that slows them. It changes `schedule`. */
export class Pacer {
  constructor(
    private readonly schedule: Schedule,
    private readonly platform: Platform,
    private readonly tracker: Tracker,
    private readonly signal: AbortSignal,
  ) {}

  /** Counts the requests since the last call. */
  account(): void {
    const { schedule } = this;
    const spent = this.tracker.takeSpending?.();
    schedule.pace = advance(schedule.pace, spent, Date.now());
    if (spent) schedule.leastPauseMs = spent.leastPauseMs;
  }

  /** For a look at an active repository, which has been due since then. */
  async awaitLook(dueAt: number, pauseMs: number): Promise<void> {
    await this.#wait(({ ms, limit }) => {
      const lateMs = Date.now() + ms - dueAt;
      if (lateMs > pauseMs) this.#note('looks', limit, 'active sessions are looked at', pauseMs + lateMs);
    });
  }

  beginCycle(pauseMs: number): CyclePace {
    const { schedule } = this;
    const beganAt = Date.now();
    let [waitedMs, waitedAtFirstSweep]: [number, number?] = [0];
    let slowedBy: Limit | undefined;
    let isSweepPutOff = false;
    const tell = (periodMs: number): void => {
      if (slowedBy) this.#note('cycle', slowedBy, 'each repository is polled', periodMs);
    };
    return {
      awaitTurn: (share) =>
        this.#wait(({ ms, limit }) => {
          waitedMs += ms;
          // A long cycle that is spread over its minute is no news.
          if (limit === 'hour' || (!slowedBy && waitedMs > pauseMs)) slowedBy = limit;
          const soFarMs = Date.now() + ms - beganAt;
          tell(pauseMs + Math.min(soFarMs / (share || 1), Math.max(soFarMs, LONGEST_GUESS_MS)));
        }),

      // Sweeps can cost many times what comments do, so they give way. They keep their order, and each cycle has one.
      maySweep: (name) => {
        const [next = name, ...later] = schedule.owedSweeps;
        this.account();
        const hasRoom =
          waitedAtFirstSweep === undefined || (hasPlenty(schedule.pace) && waitedMs - waitedAtFirstSweep <= pauseMs);
        if (next === name && hasRoom) {
          waitedAtFirstSweep ??= waitedMs;
          schedule.owedSweeps = later;
          return true;
        }
        isSweepPutOff ||= !hasRoom;
        if (!schedule.owedSweeps.includes(name)) schedule.owedSweeps.push(name);
        return false;
      },

      end: () => {
        // The first in line has failed or is no longer polled.
        if (waitedAtFirstSweep === undefined) schedule.owedSweeps.shift();
        const periodMs = pauseMs + Date.now() - beganAt;
        delete schedule.slowed.cycle;
        delete schedule.slowed.sweeps;
        tell(periodMs);
        if (!isSweepPutOff) return;
        const text = `polling of ${this.platform.title} has slowed to stay inside its rate limits: quiet pull requests are looked at less often than polling.sweepSeconds asks`;
        schedule.slowed.sweeps = { text, periodMs, until: Date.now() + 2 * periodMs + NOTE_MS };
      },
    };
  }

  /** Whoever has waited goes, whatever was spent meanwhile. So no poll can be passed over for ever. */
  async #wait(onWait: (wait: { ms: number; limit: Limit }) => void): Promise<void> {
    this.account();
    const wait = waitOf(this.schedule.pace);
    if (!wait) return;
    onWait(wait);
    await sleep(wait.ms, undefined, { signal: this.signal }).catch(() => {});
  }

  #note(topic: 'cycle' | 'looks', limit: Limit, what: string, periodMs: number): void {
    const period = periodMs < 120_000 ? `${Math.ceil(periodMs / 1000)} s` : `${Math.round(periodMs / 60_000)} min`;
    const text = `polling of ${this.platform.title} has slowed to stay inside ${LIMITS[limit]}: ${what} about every ${period}`;
    this.schedule.slowed[topic] = { text, periodMs, until: Date.now() + periodMs + NOTE_MS };
  }
}
