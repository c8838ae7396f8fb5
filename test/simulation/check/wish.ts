import type { Judge } from './checker.ts';

/** The session that people have asked for, by the rules of docs/tickets.md: the newest command wins. */
export class Wish {
  status: 'none' | 'active' | 'paused' = 'none';
  /** The comment that began it. */
  start?: { id: number; at: number };
  starts = [];
  /** Counts resumes. */
  releases = 0;
  /** Counts the commands and closes that may end a turn. */
  halts = 0;
  #lastCommand = 0;
  #lastChangeAt = 0;
  /** Ids of the comments of which nothing may be obeyed or delivered. */
  #refused = new Set<number>();

  constructor(private readonly judge: Judge) {}

  comment({ id, at, command, hasWords, isAuthorized, isOpen }): void {
    if (!isAuthorized) this.#refused.add(id);
    if (!isAuthorized || !command) return;
    if (command === 'interrupt') this.halts += 1;
    if (!['start', 'pause', 'resume', 'stop', 'cleanup'].includes(command)) return;
    if (id < this.#lastCommand || (command === 'start' && at < this.#lastChangeAt)) {
      this.judge.reach('a command is overtaken');
      if (!hasWords) this.#refused.add(id);
      return;
    }
    if (command === 'start' && this.status === 'none') {
      if (!isOpen) return;
      this.status = 'active';
      this.start = { id, at };
      this.starts.push(this.start);
    }
    this.#lastCommand = id;
    if (command === 'stop' || command === 'cleanup') this.#close();
    else if (this.status === 'none') return;
    else if (command === 'pause') this.status = 'paused';
    else {
      this.status = 'active';
      this.releases += 1;
    }
  }

  reaction({ id }): void {
    if (this.#refused.has(id)) this.judge.fail('disobeyed', `comment ${id} was acted on, and should have been refused`);
  }

  change({ isOpen, at }): void {
    if (at < this.#lastChangeAt || (!isOpen && this.start && at < this.start.at)) return;
    this.#lastChangeAt = at;
    if (isOpen) return;
    if (this.start) this.judge.reach('a close ends a session');
    this.#close();
  }

  #close(): void {
    this.status = 'none';
    this.start = undefined;
    this.halts += 1;
  }
}
