import { configSchema } from '../../libs/config/schema.ts';
import { settingsFor } from '../../libs/config/settings.ts';

export const NOW = 1_800_000_000_000;
const ITEM_ID = 'forge.invalid/1#7';
export const NAME = 'loop-7';

const place = { provider: 'github', host: 'forge.invalid', owner: 'team', repo: 'app', repoId: '1', number: 7 };
const item = { ...place, kind: 'issue', title: 'A title', url: 'https://forge.invalid/team/app/issues/7', code: place };
const settings = settingsFor(configSchema.parse({ routing: { progress: { enabled: false } } }), item);

const HOOKED = { hasHooks: true, takesMail: true, canResume: true, submitDelayMs: 0 };
export const PLAIN = { hasHooks: false, takesMail: false, canResume: true, submitDelayMs: 0 };

export const message = (ordinal, changes = {}) => ({
  ...{ id: `m${ordinal}`, ordinal, generation: 1, kind: 'comment', heading: 'Comment', text: 'Hello', place },
  ...{ origin: { source: 'poll', deliveryId: `d${ordinal}` }, writtenAt: NOW, acceptedAt: NOW, ...changes },
});

export const wanted = (changes = {}) => ({
  ...{ status: 'active', harness: 'agent', runner: 'here', createdAt: 0, requestedAt: 0, told: [], briefed: true },
  ...changes,
});

export const situation = (changes = {}) => ({
  ...{ now: NOW, newId: 'new', itemId: ITEM_ID, record: { item, generation: 1 }, wanted: wanted(), settings },
  ...{
    waiting: [],
    slot: undefined,
    runner: 'here',
    socket: 'agents',
    mayStartServer: true,
    maxRetries: 3,
    abilities: HOOKED,
  },
  ...changes,
});

export const pane = (changes = {}) => ({
  ...{ id: '%1', dead: false, exitStatus: '', wasKilled: false, pid: 100, tty: '', attached: 0, activeAt: 0 },
  ...{ cursor: { x: 0, y: 0 }, owner: ITEM_ID, epoch: 'run', seq: 1, batch: '', enters: 1 },
  ...{ tokenHash: '', conversationId: '', command: 'agent', title: '', ...changes },
});

export function probeOf(found) {
  if (!found) return { state: 'absent', hasServer: true };
  const occupied = { name: NAME, pane: found, panes: [found] };
  return found.dead ? { state: 'dead', left: 'dead-pane', ...occupied } : { state: 'live', ...occupied };
}

export const NO_ANSWER = { state: 'unknown', error: 'tmux did not answer' };

export const outcomesIn = (writes) => writes.flatMap(({ kind, event }) => (kind === 'report' ? [event.outcome] : []));
