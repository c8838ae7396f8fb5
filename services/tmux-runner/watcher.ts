import { type FSWatcher, watch } from 'node:fs';
import { listAllPanes } from './tmux/panes.ts';
import type { Tmux } from './tmux/tmux.ts';

const INTERVAL_MS = 1000;

interface Watched {
  epoch: string;
  /** What ran in the pane and who was attached. A change may mean a shell left behind, or a chance to hibernate. */
  lastSeen?: string;
  spool?: FSWatcher;
}

/** Notices, between messages, that an agent has died or that its hooks have spoken, and asks for a visit. */
export class Watcher {
  readonly #watched = new Map<string, Watched>();
  readonly #tmux: Tmux;
  readonly #wake: (itemId: string) => void;
  readonly #timer: NodeJS.Timeout;
  #isLooking = false;

  constructor(tmux: Tmux, wake: (itemId: string) => void) {
    this.#tmux = tmux;
    this.#wake = wake;
    this.#timer = setInterval(() => void this.#look(), INTERVAL_MS);
  }

  follow(itemId: string, epoch: string, spoolFolder: string | undefined): void {
    if (this.#watched.get(itemId)?.epoch === epoch) return;
    this.forget(itemId);
    const watched: Watched = { epoch };
    this.#watched.set(itemId, watched);
    try {
      if (spoolFolder) watched.spool = watch(spoolFolder, () => this.#wake(itemId)).on('error', () => {});
    } catch {
      // Without it, the visits that a busy agent gets anyway pick up its hooks.
    }
  }

  forget(itemId: string): void {
    this.#watched.get(itemId)?.spool?.close();
    this.#watched.delete(itemId);
  }

  stop(): void {
    clearInterval(this.#timer);
    for (const itemId of this.#watched.keys()) this.forget(itemId);
  }

  async #look(): Promise<void> {
    if (this.#watched.size === 0 || this.#isLooking) return;
    this.#isLooking = true;
    const listing = await listAllPanes(this.#tmux);
    this.#isLooking = false;
    if (listing.outcome === 'unknown') return;
    const panes = new Map(listing.outcome === 'listed' ? listing.panes.map((pane) => [pane.epoch, pane]) : []);
    for (const [itemId, watched] of this.#watched) {
      const pane = panes.get(watched.epoch);
      const seen = `${pane?.command} ${pane?.attached}`;
      if (!pane || pane.dead || seen !== watched.lastSeen) this.#wake(itemId);
      watched.lastSeen = seen;
    }
  }
}
