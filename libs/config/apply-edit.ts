import { isDeepStrictEqual } from 'node:util';
import type { Config } from './schema.ts';

/** Settled as a service starts. */
const RESTART_KEYS = [
  'state',
  'redis',
  'runner',
  'service',
  'eventLog.path',
  // A start without intake turns this off, and an edit must not undo that.
  'polling.enabled',
  ...['enabled', 'host', 'port', 'path', 'secretEnv'].map((key) => `webhooks.ghWebhook.${key}`),
  ...['socket', 'binary', 'commandTimeoutSeconds'].map((key) => `routing.tmux.${key}`),
  ...['workspace', 'spawnWorkdir', 'maxConcurrentDispatches', 'dispatchTimeoutSeconds'].map((key) => `routing.${key}`),
  'integrations.github.api.baseUrl',
  'integrations.github.app.id',
  'integrations.gitea.baseUrl',
  'webhooks.giteaWebhook.enabled',
  'notifications.webhook.urlEnv',
];

export interface AppliedEdit {
  config: Config;
  /** Names only: a value may be a secret. */
  changed: string[];
  needsRestart: string[];
}

type Section = Record<string, unknown>;

/** The edited config, except that keys which need a restart keep their running values. */
export function applyEdit(running: Config, edited: Config): AppliedEdit {
  const config = structuredClone(edited);
  for (const key of RESTART_KEYS) {
    const path = key.split('.');
    const name = path.pop() ?? key;
    sectionAt(config, path)[name] = sectionAt(running, path)[name];
  }
  return { config, changed: differences(running, config, []), needsRestart: differences(config, edited, []) };
}

function sectionAt(config: Config, path: readonly string[]): Section {
  return path.reduce<Section>((section, name) => section[name] as Section, config);
}

function differences(before: unknown, after: unknown, path: readonly string[]): string[] {
  if (!isSection(before) || !isSection(after)) return isDeepStrictEqual(before, after) ? [] : [path.join('.')];
  return Object.keys({ ...before, ...after }).flatMap((name) =>
    differences(before[name], after[name], [...path, name]),
  );
}

function isSection(value: unknown): value is Section {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
