/** The limits can be raised while a line waits. */
const LONGEST_WAIT_MS = 30_000;
/** A key that was called may be drained by another replica, and never come back to this one. */
const PATIENCE_MS = 2000;

/** Keys that wait for the same room. Only the first is woken to try, so waiting costs the same however long the line. */
export class WaitingLine {
  readonly #wake: (key: string) => void;
  #keys = new Set<string>();
  #called: string | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(wake: (key: string) => void) {
    this.#wake = wake;
  }

  /** There is no room before `freeAt`. The key that was called keeps its place at the front. */
  join(key: string, freeAt: number): void {
    if (key === this.#called) this.#keys = new Set([key, ...this.#keys]);
    else this.#keys.add(key);
    this.#callIn(Math.min(freeAt - Date.now(), LONGEST_WAIT_MS));
  }

  /** The key has found room, so there may be more. */
  leave(key: string): void {
    this.#keys.delete(key);
    if (key === this.#called) this.#callIn(0);
  }

  #callIn(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      [this.#called] = this.#keys;
      if (this.#called === undefined) return;
      this.#keys.delete(this.#called);
      this.#wake(this.#called);
      this.#callIn(PATIENCE_MS);
    }, ms).unref();
  }
}
