import type { Judge } from './checker.ts';
import type { Wish } from './wish.ts';

/** Who runs, what is typed into them, and who ends them. */
export class Agents {
  #run?: string;
  #isTouched = false;
  #haltsUsed = 0;

  constructor(
    private readonly judge: Judge,
    private readonly wish: Wish,
    private readonly machine: { alive: Set<string>; slots: number },
  ) {}

  spawned({ run }): void {
    const { alive, slots } = this.machine;
    if (this.#run) this.judge.fail('destroyed', 'an agent was spawned over a live one');
    if (this.wish.starts.length === 0) this.judge.fail('disobeyed', 'an agent was spawned without a start');
    if (alive.add(run).size > slots) this.judge.fail('crowded', `${alive.size} agents run on ${slots} slots`);
    this.#run = run;
    this.#isTouched = false;
  }

  touched(): void {
    this.#isTouched = true;
  }

  input({ into }): void {
    if (into !== 'idle' && into !== 'working') this.judge.fail('intruded', `keys went into an agent's ${into}`);
  }

  ended({ run, by, doing }): void {
    this.machine.alive.delete(run);
    this.#run = undefined;
    this.judge.reach(by === 'runner' ? `the runner ends an agent: ${doing}` : `an agent dies: ${doing}`);
    // A person at the terminal can begin a turn just after the runner's last look.
    if (by !== 'runner' || doing !== 'working' || this.#isTouched) return;
    if (++this.#haltsUsed > this.wish.halts) this.judge.fail('destroyed', 'a turn was ended, and nobody had asked');
  }

  restless({ why }): void {
    this.judge.fail('restless', why);
  }

  over(): void {
    if (this.#run) this.judge.fail('restless', 'an agent with nothing to do runs for ever');
  }
}
