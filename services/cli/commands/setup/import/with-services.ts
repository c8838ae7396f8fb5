import type { Command } from 'commander';
import { z } from 'zod';
import { type ApiClient, connectApi } from '../../../api-client.ts';
import { CliError } from '../../../cli-error.ts';
import { askDaemon } from '../../../daemon/control-socket.ts';
import { launchDaemon } from '../../../daemon/launch-daemon.ts';
import { readConfig } from '../../../read-config.ts';

/** Services that it starts take nothing in from GitHub, and stop again afterwards. */
export async function withServices<Result>(
  command: Command,
  wanted: 'if-running' | 'start-if-needed',
  work: (api: ApiClient | undefined) => Promise<Result>,
): Promise<Result> {
  const loaded = readConfig(command);
  const isRunning =
    process.env.THE_LOOP_API_URL ||
    (await askDaemon(loaded.config, 'status')) ||
    (await connectApi(command)
      .get('/status', {}, z.object({ ok: z.boolean() }))
      .catch(() => undefined));
  if (isRunning) return work(connectApi(command));
  if (wanted === 'if-running') return work(undefined);

  const report = await launchDaemon(loaded, 'off');
  if (report.outcome === 'failed')
    throw new CliError(1, `nothing was imported: ${report.error}. Has the Python tool been stopped?`);
  try {
    return await work(connectApi(command));
  } finally {
    if (report.outcome === 'ready') {
      await askDaemon(loaded.config, 'stop');
      console.error('note: the services ran only for this import; `the-loop start` carries on from here');
    }
  }
}
