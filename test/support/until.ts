import { setTimeout as sleep } from 'node:timers/promises';

/** `UNTIL_MS` shortens the wait for a test that is being debugged. */
const TIMEOUT_MS = Number(process.env.UNTIL_MS ?? 45_000);

type Truthy<T> = Exclude<T, false | 0 | '' | null | undefined>;

/**
 * Resolves with the first truthy value of `condition`. `what` names it when it never comes.
 * A condition that throws is tried again, and one that never settles still meets the timeout.
 */
export function until<T>(what: string, condition: () => T | Promise<T>, timeout = TIMEOUT_MS): Promise<Truthy<T>> {
  // Made here so that its stack points at the caller.
  const failure = new Error(`gave up waiting for ${what}`);
  return new Promise((resolve, reject) => {
    let expired = false;
    const timer = setTimeout(() => {
      expired = true;
      reject(failure);
    }, timeout);
    void (async () => {
      while (!expired) {
        const askedAt = performance.now();
        try {
          const value = await condition();
          if (value) {
            clearTimeout(timer);
            return resolve(value as Truthy<T>);
          }
        } catch (error) {
          failure.cause = error;
        }
        // A costly condition must leave the cores to what it is waiting for.
        await sleep(Math.min(25 + 4 * (performance.now() - askedAt), 200));
      }
    })();
  });
}
