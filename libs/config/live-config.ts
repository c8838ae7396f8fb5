import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { ConfigError } from './config-error.ts';
import { isSection, type Section } from './layers.ts';
import { type LoadedConfig, loadConfig } from './load-config.ts';
import type { Config } from './schema.ts';
import { MACHINE_KEYS } from './sections/repositories.ts';
import { acceptanceOf, trustIn, wordDistrust } from './trust.ts';

/** Keys are given by name only: a value may be a secret. */
export type Reload =
  | { outcome: 'reloaded'; notes: string[]; changed: string[]; needsRestart: string[] }
  | { outcome: 'refused'; error: string };

export interface LiveConfig {
  /** The last edit that is known to be complete. */
  config(): Config;
  /** Waits out an edit that has just been made, so that someone whom it removes is never obeyed. */
  settledConfig(): Promise<Config>;
}

/** A file counts as written once it has been left alone this long. */
const SETTLE_MS = 100;
/** The same, for a file that looks cut short. Nobody waits for this one: its rest is likely to come. */
const LONG_SETTLE_MS = 2000;
/** A file that is written without a pause must not hold up every event. */
const LONGEST_WAIT_MS = 1000;

/**
 * Follows the file. Each call costs one `stat`, so an edit applies to the very next event, and it sees renames,
 * symlink swaps and mounts that file watchers miss.
 */
export function liveConfig(
  loaded: LoadedConfig,
  env: NodeJS.ProcessEnv,
  onReload: (reload: Reload) => void,
): LiveConfig {
  const { file } = loaded;
  let { config } = loaded;
  let lastGood = loaded;
  let wasRefused = false;
  let judged: string | undefined;
  let acceptance: string | undefined;
  let pending = { stamp: '', since: 0, looksCutShort: false };
  let unsettledSince: number | undefined;

  /** Takes the edit if it is complete. Gives the milliseconds after which one that is too fresh can be judged. */
  function judge(): number {
    if (file === undefined) return 0;
    const { stamp, changedAt } = stampOf(file);
    if (stamp === judged && (!wasRefused || acceptanceOf(file, env) === acceptance)) return 0;
    if (stamp !== pending.stamp) pending = { stamp, since: Math.min(changedAt, Date.now()), looksCutShort: false };
    const age = Date.now() - pending.since;
    if (age < SETTLE_MS) return SETTLE_MS - age;
    if (pending.looksCutShort && age < LONG_SETTLE_MS) return 0;

    const edited = read(file, env, lastGood);
    if (stampOf(file).stamp !== stamp) return SETTLE_MS;
    pending.looksCutShort = !(edited instanceof Error) && looksCutShort(lastGood, edited);
    if (pending.looksCutShort && age < LONG_SETTLE_MS) return 0;
    [judged, acceptance] = [stamp, acceptanceOf(file, env)];
    take(edited);
    return 0;
  }

  function check(): number {
    const wait = judge();
    unsettledSince = wait > 0 ? (unsettledSince ?? Date.now()) : undefined;
    return unsettledSince && Date.now() - unsettledSince < LONGEST_WAIT_MS ? wait : 0;
  }

  function take(edited: LoadedConfig | Error): void {
    if (edited instanceof Error) {
      wasRefused = true;
      onReload({ outcome: 'refused', error: edited.message });
    } else if (edited.text !== lastGood.text || wasRefused) {
      const next = applyEdit(config, edited.config);
      const changed = differences(config, next);
      [config, lastGood, wasRefused] = [next, edited, false];
      onReload({ outcome: 'reloaded', notes: edited.notes, changed, needsRestart: differences(next, edited.config) });
    }
  }

  return {
    config(): Config {
      check();
      return config;
    },
    async settledConfig(): Promise<Config> {
      for (let wait = check(); wait > 0; wait = check()) await sleep(wait);
      return config;
    },
  };
}

function stampOf(file: string): { stamp: string; changedAt: number } {
  try {
    const { ino, size, mtimeMs, ctimeMs } = statSync(file);
    return { stamp: `${ino} ${size} ${mtimeMs} ${ctimeMs}`, changedAt: ctimeMs };
  } catch {
    return { stamp: 'unreadable', changedAt: Date.now() };
  }
}

function read(file: string, env: NodeJS.ProcessEnv, lastGood: LoadedConfig): LoadedConfig | Error {
  try {
    const edited = loadConfig({ path: file, env, cwd: dirname(file) });
    if (edited.text !== lastGood.text && trustIn(file, env) === 'replaced')
      return new ConfigError([wordDistrust(file, 'replaced')]);
    const isEmptied = edited.sections.length === 0 && lastGood.sections.length > 0;
    return isEmptied ? new ConfigError([`${file}: it is empty.`]) : edited;
  } catch (error) {
    return error instanceof Error ? error : new Error(String(error));
  }
}

/** The first half of a config is often a valid config, in which nobody is authorized. */
function looksCutShort(before: LoadedConfig, after: LoadedConfig): boolean {
  const lostLastLine = before.text.endsWith('\n') && !after.text.endsWith('\n');
  return lostLastLine || before.sections.some((name) => !after.sections.includes(name));
}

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
  ...MACHINE_KEYS.map((key) => `routing.${key}`),
  'integrations.github.api.baseUrl',
  'integrations.github.app.id',
  'integrations.gitea.baseUrl',
  'integrations.gitea.caFile',
  'webhooks.giteaWebhook.enabled',
  'notifications.webhook.urlEnv',
];

/** The edited config, except that keys which need a restart keep their running values. */
function applyEdit(running: Config, edited: Config): Config {
  const config = structuredClone(edited);
  for (const key of RESTART_KEYS) {
    const path = key.split('.');
    const name = path.pop() ?? key;
    sectionAt(config, path)[name] = sectionAt(running, path)[name];
  }
  return config;
}

function sectionAt(config: Config, path: readonly string[]): Section {
  return path.reduce<Section>((section, name) => section[name] as Section, config);
}

function differences(before: unknown, after: unknown, path: readonly string[] = []): string[] {
  if (!isSection(before) || !isSection(after)) return isDeepStrictEqual(before, after) ? [] : [path.join('.')];
  return Object.keys({ ...before, ...after }).flatMap((name) =>
    differences(before[name], after[name], [...path, name]),
  );
}
