import type { LiveConfig } from '../config/live-config.ts';
import { liveConfig, type Reload } from '../config/live-config.ts';
import type { LoadedConfig } from '../config/load-config.ts';
import { auditEvent } from '../event-log/audit-event.ts';
import { replaceConfigWarning, WARNING_LIFETIME_MS } from '../store/config-warnings.ts';
import type { ServiceContext } from './service.ts';

const CHECK_INTERVAL_MS = 1000;

/** Keeps this process's config in step with the file, and says what became of each edit. */
export function followConfig(
  loaded: LoadedConfig,
  { env, log, store, audit }: Pick<ServiceContext, 'env' | 'log' | 'store' | 'audit'>,
): LiveConfig & { stop(): Promise<void> } {
  let warning: string | undefined;

  async function publish(next: string | undefined): Promise<void> {
    if (!warning && !next) return;
    const last = warning;
    warning = next;
    await replaceConfigWarning(store, last, next).catch(() => {});
  }

  function report(reload: Reload): void {
    const next = warningOf(reload);
    if (next) log.warn(next);
    void publish(next);
    if (reload.outcome === 'refused') {
      void audit.alone(auditEvent('config.reload_failed', { error: reload.error }));
      return;
    }
    for (const note of reload.notes) log.warn(note);
    const { changed: keys, needsRestart: needs_restart } = reload;
    const detail = keys.length > 0 ? `changed ${keys.join(', ')}` : 'no running value changed';
    log.info(`the config was reloaded: ${detail}`);
    void audit.alone(auditEvent('config.reloaded', { detail, keys, needs_restart }));
  }

  const live = liveConfig(loaded, env, report);
  const timers = [
    setInterval(live.config, CHECK_INTERVAL_MS).unref(),
    setInterval(() => void publish(warning), WARNING_LIFETIME_MS / 3).unref(),
  ];
  return {
    ...live,
    async stop(): Promise<void> {
      for (const timer of timers) clearInterval(timer);
      await publish(undefined);
    },
  };
}

function warningOf(reload: Reload): string | undefined {
  if (reload.outcome === 'refused')
    return `the config edit was refused, and the last good config stays in use: ${reload.error}`;
  if (reload.needsRestart.length === 0) return undefined;
  return `these keys keep their running values until \`the-loop restart\`: ${reload.needsRestart.join(', ')}`;
}
