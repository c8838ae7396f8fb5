import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import { parseDocument } from 'yaml';
import { type AppliedEdit, applyEdit } from './apply-edit.ts';
import { ConfigError } from './config-error.ts';
import { type LoadedConfig, loadConfig } from './load-config.ts';
import type { Config } from './schema.ts';

export type Reload = ({ outcome: 'reloaded'; notes: string[] } & AppliedEdit) | { outcome: 'refused'; error: string };

/** A file counts as written once it has been left alone this long. */
const SETTLE_MS = 100;
/** The same, for a file that looks cut short. */
const LONG_SETTLE_MS = 2000;
const BETWEEN_BLOCKS_MS = 250;

/**
 * Gives the config as the file has it now. Each call costs one `stat`, so an edit applies to the very next event,
 * and it sees renames, symlink swaps and mounts that file watchers miss.
 */
export function liveConfig(
  loaded: LoadedConfig,
  env: NodeJS.ProcessEnv,
  onReload: (reload: Reload) => void,
): () => Config {
  const { file } = loaded;
  let { config, text } = loaded;
  if (file === undefined) return () => config;
  let judged: string | undefined;
  let wasRefused = false;
  let pending = { stamp: '', since: 0, settleMs: SETTLE_MS };
  let blockedAt = 0;

  function check(file: string): void {
    const { stamp, changedAt } = stampOf(file);
    if (stamp === judged) return;
    if (stamp !== pending.stamp) pending = { stamp, since: Math.min(changedAt, Date.now()), settleMs: SETTLE_MS };
    const remaining = pending.since + pending.settleMs - Date.now();
    if (remaining > 0) {
      if (remaining > SETTLE_MS || Date.now() - blockedAt < BETWEEN_BLOCKS_MS) return;
      // Stalling once for each edit is the price of never obeying someone who has just been removed.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, remaining);
      blockedAt = Date.now();
    }

    const edited = read(file, env, text);
    if (stampOf(file).stamp !== stamp) return;
    if (!(edited instanceof Error) && pending.settleMs === SETTLE_MS && looksCutShort(text, edited.text)) {
      pending.settleMs = LONG_SETTLE_MS;
      if (Date.now() < pending.since + LONG_SETTLE_MS) return;
    }
    judged = stamp;
    if (edited instanceof Error) {
      wasRefused = true;
      onReload({ outcome: 'refused', error: edited.message });
    } else if (edited.text !== text || wasRefused) {
      const applied = applyEdit(config, edited.config);
      [config, text, wasRefused] = [applied.config, edited.text, false];
      onReload({ outcome: 'reloaded', notes: edited.notes, ...applied });
    }
  }

  return () => {
    check(file);
    return config;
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

function read(file: string, env: NodeJS.ProcessEnv, lastGood: string): LoadedConfig | Error {
  try {
    const edited = loadConfig({ path: file, env, cwd: dirname(file) });
    const isEmptied = sectionsOf(edited.text).length === 0 && sectionsOf(lastGood).length > 0;
    return isEmptied ? new ConfigError([`${file}: it is empty.`]) : edited;
  } catch (error) {
    return error instanceof Error ? error : new Error(String(error));
  }
}

/** The first half of a config is often a valid config, in which nobody is authorized. */
function looksCutShort(before: string, after: string): boolean {
  const kept = sectionsOf(after);
  return (before.endsWith('\n') && !after.endsWith('\n')) || sectionsOf(before).some((name) => !kept.includes(name));
}

function sectionsOf(text: string): string[] {
  return Object.keys(parseDocument(text).toJS() ?? {});
}
