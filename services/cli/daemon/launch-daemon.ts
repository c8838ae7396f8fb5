import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import type { LoadedConfig } from '../../../libs/config/load-config.ts';
import { makePrivateFolder, statePaths } from '../../../libs/runtime/state-paths.ts';
import { type StartReport, startReportSchema } from './start-report.ts';

/** `off`: only the admin API acts, so that an import is in before the first poll finds old comments. */
export type Intake = 'as-configured' | 'off';

export async function launchDaemon({ config, file }: LoadedConfig, intake: Intake): Promise<StartReport> {
  const { daemonLog } = statePaths(config.state.root);
  makePrivateFolder(dirname(daemonLog));
  const log = openSync(daemonLog, 'a', 0o600);
  const args = [process.argv[1] as string, ...(file ? ['--config', file] : []), 'start', '--foreground'];
  if (intake === 'off') args.push('--no-intake');
  const daemon = spawn(process.execPath, args, { detached: true, cwd: '/', stdio: ['ignore', log, log, 'ipc'] });
  closeSync(log);
  const exited = new Promise((resolve) => daemon.once('exit', resolve));
  const report = await new Promise<StartReport>((resolve) => {
    daemon.once('message', (message) => resolve(startReportSchema.parse(message)));
    daemon.once('disconnect', () => resolve({ outcome: 'failed', error: `it exited; see ${daemonLog}` }));
  });
  // It holds the control socket until it is gone, and would turn away a start that follows at once.
  if (report.outcome === 'failed') await exited;
  if (daemon.connected) daemon.disconnect();
  daemon.unref();
  return report;
}
