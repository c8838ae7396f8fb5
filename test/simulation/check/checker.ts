import { Agents } from './agents.ts';
import { Comments } from './comments.ts';
import { Posts } from './posts.ts';
import { Requests } from './requests.ts';
import { Wish } from './wish.ts';

// This folder imports nothing from the product, and reads no record, state or log. It is shown what people wrote,
// the order in which that was accepted, what agents were given and did, and what was posted.

/** By each name, a promise that was broken. */
export type Symptom =
  | 'lost'
  | 'repeated'
  | 'reordered'
  | 'misrouted'
  | 'unauthorized'
  | 'disobeyed'
  | 'intruded'
  | 'destroyed'
  | 'crowded'
  | 'unallowed'
  | 'doubled'
  | 'restless'
  | 'threw';

export interface Judge {
  fail(symptom: Symptom, detail: string): void;
  reach(state: string): void;
}

export class Checker {
  /** The first, since others may only follow from it. */
  problem?: { symptom: Symptom; detail: string };
  readonly #items;

  constructor(items: number, slots: number, reach: Judge['reach']) {
    const alive = new Set<string>();
    this.#items = Array.from({ length: items }, (_, index) => {
      const fail = (symptom, detail) => {
        this.problem ??= { symptom, detail: `on #${index + 1}, ${detail}` };
      };
      const judge = { fail, reach };
      const wish = new Wish(judge);
      const agents = new Agents(judge, wish, { alive, slots });
      return [wish, agents, new Comments(judge, wish, alive), new Requests(judge), new Posts(judge, wish)];
    });
  }

  /** Each part has a method for each kind of fact that concerns it. */
  see(item: number, fact): void {
    for (const part of this.#items[item]) part[fact.is]?.(fact);
  }

  /** By the commands that have been accepted. */
  statusOf(item: number): Wish['status'] {
    return this.#items[item][0].status;
  }
}
