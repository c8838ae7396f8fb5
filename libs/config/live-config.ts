import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type AppliedEdit, applyEdit } from './apply-edit.ts';
import { ConfigError } from './config-error.ts';
import { type LoadedConfig, loadConfig } from './load-config.ts';
import type { Config } from './schema.ts';

export type Reload = ({ outcome: 'reloaded'; notes: string[] } & AppliedEdit) | { outcome: 'refused'; error: string };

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
  let pending = { stamp: '', since: 0, looksCutShort: false };
  let waitUntil: number | undefined;

  /** Takes the edit if it is complete. Gives the milliseconds after which one that is too fresh can be judged. */
  function check(): number {
    if (file === undefined) return 0;
    const { stamp, changedAt } = stampOf(file);
    if (stamp === judged) return 0;
    if (stamp !== pending.stamp) pending = { stamp, since: Math.min(changedAt, Date.now()), looksCutShort: false };
    const age = Date.now() - pending.since;
    if (age < SETTLE_MS) return SETTLE_MS - age;
    if (pending.looksCutShort && age < LONG_SETTLE_MS) return 0;

    const edited = read(file, env, lastGood);
    if (stampOf(file).stamp !== stamp) return SETTLE_MS;
    waitUntil = undefined;
    pending.looksCutShort = !(edited instanceof Error) && looksCutShort(lastGood, edited);
    if (pending.looksCutShort && age < LONG_SETTLE_MS) return 0;
    judged = stamp;
    take(edited);
    return 0;
  }

  function take(edited: LoadedConfig | Error): void {
    if (edited instanceof Error) {
      wasRefused = true;
      onReload({ outcome: 'refused', error: edited.message });
    } else if (edited.text !== lastGood.text || wasRefused) {
      const applied = applyEdit(config, edited.config);
      [config, lastGood, wasRefused] = [applied.config, edited, false];
      onReload({ outcome: 'reloaded', notes: edited.notes, ...applied });
    }
  }

  return {
    config(): Config {
      check();
      return config;
    },
    async settledConfig(): Promise<Config> {
      for (let wait = check(); wait > 0; wait = check()) {
        waitUntil ??= Date.now() + LONGEST_WAIT_MS;
        if (Date.now() >= waitUntil) break;
        await sleep(wait);
      }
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
