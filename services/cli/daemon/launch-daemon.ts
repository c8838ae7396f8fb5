import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import type { LoadedConfig } from '../../../libs/config/load-config.ts';
import { makePrivateFolder, statePaths } from '../../../libs/runtime/state-paths.ts';

/** What a new daemon tells the `the-loop start` that launched it. */
const startReportSchema = z.discriminatedUnion('outcome', [
  z.object({ outcome: z.enum(['ready', 'already-running']) }),
  z.object({ outcome: z.literal('failed'), error: z.string() }),
]);
export type StartReport = z.infer<typeof startReportSchema>;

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
