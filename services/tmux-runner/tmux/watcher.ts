import { type FSWatcher, watch } from 'node:fs';
import { isWhole } from '../../../libs/agents/hooks/script.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { COMMAND } from './panes.ts';
import { SHELL } from './probe.ts';
import type { Tmux } from './tmux.ts';

const INTERVAL_MS = 1000;

/**
 * A line for each live pane. A change may mean that the agent left a shell behind, or that it is free to hibernate.
 * The time of the last attach gives away a person who came and left between two glances.
 */
const GLANCE = `list-panes -a -f "#{==:#{pane_dead},0}" -F "#{@epoch} #{window_activity}:#{cursor_x}:#{cursor_y} #{session_name} #{session_attached} #{session_last_attached} #{session_windows} #{window_panes} #{${COMMAND}}"`;

/** A wrapper that ends in a prompt keeps its name, so under a shell's name new output counts as a change too. */
function readGlance(line: string): [epoch: string, seen: string] {
  const [epoch = '', , ...rest] = line.split(' ');
  return [epoch, SHELL.test(rest.at(-1) ?? '') ? line : rest.join(' ')];
}

interface Watched {
  epoch: string;
  lastSeen?: string;
  spool?: FSWatcher;
  /** Anything else whose change deserves a pass. */
  glance?(): number;
}

/** Notices, between messages, that an agent has died, has pushed, its hooks have spoken or its settings changed, and asks for a pass. */
export class Watcher {
  readonly #watched = new Map<string, Watched>();
  readonly #tmux: Tmux;
  readonly #wake: (itemId: string) => void;
  readonly #timer: NodeJS.Timeout;
  readonly #config: () => Config;
  #lastConfig: Config;
  #isLooking = false;

  constructor(tmux: Tmux, config: () => Config, wake: (itemId: string) => void) {
    this.#tmux = tmux;
    this.#wake = wake;
    this.#config = config;
    this.#lastConfig = config();
    this.#timer = setInterval(() => void this.#look(), INTERVAL_MS);
  }

  follow(itemId: string, epoch: string, spoolFolder: string | undefined, glance?: Watched['glance']): void {
    if (this.#watched.get(itemId)?.epoch === epoch) return;
    this.forget(itemId);
    const watched: Watched = { epoch, glance };
    this.#watched.set(itemId, watched);
    try {
      const onChange = (_: string, name: string | null): void => {
        if (name === null || isWhole(name)) this.#wake(itemId);
      };
      if (spoolFolder) watched.spool = watch(spoolFolder, onChange).on('error', () => {});
    } catch {
      // Without it, the passes that a busy agent gets anyway pick up its hooks.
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
    const result = await this.#tmux.run(GLANCE);
    this.#isLooking = false;
    if (result.outcome !== 'ok' && result.outcome !== 'no-server') return;
    const lines = result.outcome === 'ok' ? result.lines : [];
    const panes = new Map(lines.map(readGlance));
    // The last pass set its next one by the settings of the time.
    const config = this.#config();
    const isReloaded = config !== this.#lastConfig;
    this.#lastConfig = config;
    for (const [itemId, watched] of this.#watched) {
      const pane = panes.get(watched.epoch);
      const seen = pane && `${pane} ${watched.glance?.()}`;
      if (isReloaded || seen === undefined || seen !== watched.lastSeen) this.#wake(itemId);
      watched.lastSeen = seen;
    }
  }
}
