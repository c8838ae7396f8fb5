import type { Command } from 'commander';
import { type Status, summarizeStatus } from '../../../libs/api/status.ts';
import { pointToThisProcess } from '../../../libs/runtime/installation.ts';
import { createLog } from '../../../libs/runtime/log.ts';
import { type RunningServices, runServices } from '../../../libs/runtime/run-services.ts';
import { withStoredSecrets } from '../../../libs/runtime/stored-secrets.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { adminService } from '../../admin/service.ts';
import { auditService } from '../../audit/service.ts';
import { dispatcherService } from '../../dispatcher/service.ts';
import { ingestService } from '../../ingest/service.ts';
import { notifierService } from '../../notifier/service.ts';
import { tmuxRunnerService } from '../../tmux-runner/service.ts';
import { readConfig } from '../read-config.ts';
import type { Intake, StartReport } from './control-socket.ts';
import { serveControlSocket } from './control-socket.ts';
import { type PrivateRedis, supervisePrivateRedis } from './private-redis.ts';

/** Hosts every service in this process until a signal or `the-loop stop`. */
export async function runDaemon(command: Command, intake: Intake): Promise<never> {
  const loaded = readConfig(command);
  const { config } = loaded;
  if (intake === 'off') {
    for (const source of [config.polling, ...Object.values(config.webhooks)]) source.enabled = false;
    config.service.enabled = true;
  }
  const env = withStoredSecrets(config, process.env);
  const log = createLog(env);
  // They stop in reverse: intake first, the log last.
  const services = [
    auditService,
    notifierService,
    tmuxRunnerService,
    dispatcherService,
    ...(config.service.enabled ? [adminService] : []),
    ingestService,
  ];
  let hosted: RunningServices | undefined;
  let redis: PrivateRedis | undefined;
  let requestStop = (): void => {};
  const stopRequested = new Promise<void>((resolve) => {
    requestStop = resolve;
  });
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, requestStop);
  const status = async (): Promise<Status> =>
    summarizeStatus(config, (await hosted?.health()) ?? [], [...(redis?.notes ?? []), ...(hosted?.notes ?? [])]);

  try {
    if ((await serveControlSocket(config, { status, stop: requestStop })) === 'taken') {
      log.fatal(`the-loop is already running on ${config.state.root}`);
      await report({ outcome: 'already-running' });
      return process.exit(1);
    }
    if (!config.redis.url) redis = await supervisePrivateRedis(config, (error) => log.error(errorText(error)));
    for (const note of redis?.notes ?? []) log.warn(note);
    hosted = await runServices(services, { loaded, env, log });
  } catch (error) {
    log.fatal(errorText(error));
    await redis?.stop();
    await report({ outcome: 'failed', error: errorText(error) });
    return process.exit(1);
  }

  pointToThisProcess(loaded, env);
  log.info('ready');
  await report({ outcome: 'ready' });
  const failure = await Promise.race([stopRequested, hosted.failure]);
  if (failure) log.fatal(failure.message);
  await hosted.stop();
  await redis?.stop();
  log.info('stopped');
  return process.exit(failure ? 1 : 0);
}

function report(message: StartReport): Promise<unknown> {
  return new Promise((resolve) =>
    process.send ? process.send(message, undefined, undefined, resolve) : resolve(undefined),
  );
}
