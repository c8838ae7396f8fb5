import type { Store } from '../store/store.ts';

/** A `Date` header is cut to the second, and took time to arrive. */
const NOISE_MS = 2500;
/** In case Redis has lost it. */
const REWRITE_AFTER_MS = 600_000;

/** Returns what learns, from the `Date` header of each answer, how far a platform's clock is ahead of ours. */
export function watchClock(store: Store, platform: string): (date: string | null | undefined) => Promise<void> {
  let written: { lead: number; at: number } | undefined;
  return async (date) => {
    const now = Date.now();
    const measured = Date.parse(date ?? '') + 500 - now;
    if (Number.isNaN(measured)) return;
    if (written && Math.abs(measured - written.lead) < NOISE_MS && now - written.at < REWRITE_AFTER_MS) return;
    const lead = Math.abs(measured) < NOISE_MS ? 0 : Math.round(measured / 1000) * 1000;
    written = { lead, at: now };
    await store.write((transaction) => store.clocks.put(transaction, platform, String(lead))).catch(() => {});
  };
}
