import { vi } from 'vitest';

/** Resolves with the first truthy value of `condition`. `what` names it when it never comes. */
export function until<T>(what: string, condition: () => T | Promise<T>, timeout = 45_000) {
  return vi.waitFor(
    async () => {
      const value = await condition();
      if (!value) throw new Error(`gave up waiting for ${what}`);
      return value;
    },
    { timeout, interval: 25 },
  );
}
