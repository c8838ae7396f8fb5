import { configSchema } from '../../../libs/config/schema.ts';
import { settingsFor } from '../../../libs/config/settings.ts';
import { workItemId } from '../../../libs/domain/work-item.ts';
import { Checker } from '../check/checker.ts';

export const RUNNER = 'here';
export const LABEL = 'the-loop: auto-execute';

export const AGENTS = {
  hooks: { hasHooks: true, takesMail: true, canResume: true, submitDelayMs: 0 },
  plain: { hasHooks: false, takesMail: false, canResume: true, submitDelayMs: 0 },
  /** Its first prompt is pasted too, and each Enter comes later. */
  slow: { hasHooks: false, takesMail: false, canResume: true, submitDelayMs: 500 },
};

/** One agent for each work item. */
export interface Setup {
  agents: (keyof typeof AGENTS)[];
  slots: number;
}

const CODE = { provider: 'github', host: 'forge.invalid', repoId: '1', owner: 'team', repo: 'app' };
const CONFIG = frozen(configSchema.parse({ routing: { authorizedUsers: ['maintainer', 'reviewer'] } }));

function frozen<Value>(value: Value): Value {
  if (typeof value !== 'object' || !value || Object.isFrozen(value)) return value;
  for (const key in value) frozen(value[key]);
  return Object.freeze(value);
}

export type Item = ReturnType<typeof newItem>;

function newItem(agent: keyof typeof AGENTS, index: number) {
  const number = index + 1;
  const url = `https://forge.invalid/team/app/issues/${number}`;
  const place = { ...CODE, code: CODE, number, kind: 'issue', title: 'A title', url };
  return {
    ...{ index, place, id: workItemId(place), abilities: AGENTS[agent], settings: frozen(settingsFor(CONFIG, place)) },
    // On the platform.
    ...{ isOpen: true, comments: [], changes: [], webhooks: [], requests: [], hasPull: false },
    // In Redis.
    ...{ record: undefined, state: undefined, briefing: undefined, history: [], versions: {} },
    ...{ inbox: [], outbox: [], lookups: [], notices: [], pushes: [], proposals: [] },
    // In the runner: when it is to look next, and the pass that it is in the middle of.
    ...{ dueAt: Number.POSITIVE_INFINITY, pass: undefined },
    // On its machine: the agent in the tmux session, and by epoch every run that still has its folder.
    ...{ agent: undefined, runs: new Map(), lastCalls: new Map() },
  };
}

/** All that there is around the two cores. */
export class World {
  now = 1_800_000_000_000;
  config = CONFIG;
  items: Item[];
  seen = new Set();
  slots = new Map();
  isTmuxSilent = false;
  /** So many of the next checkouts fail. */
  badCheckouts = 0;
  checker: Checker;
  /** Given only for a replay, since it is slow. */
  narrate?: (line: string) => void;
  #serial = 0;

  constructor(
    readonly setup: Setup,
    readonly reach: (state: string) => void,
    /** Doubles the time that a step takes. */
    private readonly isStrict: boolean,
  ) {
    this.items = setup.agents.map(newItem);
    this.checker = new Checker(setup.agents.length, setup.slots, reach);
  }

  /** When strict, it must pass its schema as it would through Redis, and a core that changes it throws. */
  guard(value, schema?) {
    return this.isStrict ? frozen(schema ? schema.parse(value) : value) : value;
  }

  serial(): number {
    return ++this.#serial;
  }

  newId(): string {
    return this.serial().toString(16).padStart(12, '0');
  }

  wake(item: Item): void {
    item.dueAt = this.now;
  }

  enqueue(item: Item, event): void {
    item.inbox.push({ id: this.newId(), at: this.now, event });
  }

  /** Tells the checker what an onlooker would see. */
  show(item: Item, fact): void {
    this.narrate?.(`#${item.place.number} ${JSON.stringify(fact)}`);
    this.checker.see(item.index, fact);
  }
}
