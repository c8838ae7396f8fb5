import { z } from 'zod';
import type { Spending } from '../tracker.ts';
import { type LimitHeaders, quotaIn, readLimitHeaders } from './limits.ts';

/** The secondary limit, in which a read is one point even if it is answered 304. */
const POINTS_PER_MINUTE = 900;

const refusalSchema = z.object({ response: z.object({ status: z.number(), headers: z.unknown() }) });

/** Counts what one client's REST requests cost. */
export class Meter {
  #requests = 0;
  #charged = 0;
  #quota: Spending['quota'];
  /** By path, for those whose last answer had an `X-Poll-Interval`. */
  readonly #pauses = new Map<string, number>();

  async count<Answer extends { status: number; headers: unknown }>(
    path: string,
    isSigned: boolean,
    send: () => Answer | Promise<Answer>,
  ): Promise<Answer> {
    const note = ({ status, headers }: Pick<Answer, 'status' | 'headers'>): void =>
      this.#note(path.replace(/\?.*/, ''), status !== 304 || !isSigned, readLimitHeaders(headers));
    try {
      const answer = await send();
      note(answer);
      return answer;
    } catch (thrown) {
      const response = refusalSchema.safeParse(thrown).data?.response;
      if (response) note(response);
      throw thrown;
    }
  }

  take(): Spending | undefined {
    if (this.#requests === 0) return undefined;
    const leastPauseMs = [...this.#pauses.values()].reduce((most, each) => Math.max(most, each), 0);
    const spending = { requests: this.#requests, charged: this.#charged, quota: this.#quota, leastPauseMs };
    this.#requests = 0;
    this.#charged = 0;
    return spending;
  }

  #note(path: string, isCharged: boolean, headers: LimitHeaders): void {
    this.#requests += 1;
    this.#charged += Number(isCharged);
    const [quota, pause] = [quotaIn(headers), headers['x-poll-interval']];
    if (pause) this.#pauses.set(path, Math.min(pause, 3600) * 1000);
    else this.#pauses.delete(path);
    // By our clock, or we would take the quota for renewed before it is.
    const lead = Date.parse(headers.date ?? '') - Date.now() || 0;
    if (quota) this.#quota = { ...quota, resetAt: quota.resetAt - lead, perMinute: POINTS_PER_MINUTE };
  }
}
