import { once } from 'node:events';
import { createServer } from 'node:http';
import { parseArgs } from 'node:util';
import { ConfigError } from '../config/config-error.ts';
import { loadConfig } from '../config/load-config.ts';
import { errorText } from '../text/error-text.ts';
import { pointToThisProcess } from './installation.ts';
import { createLog } from './log.ts';
import { type RunningServices, runServices } from './run-services.ts';
import type { Service } from './service.ts';
import { withStoredSecrets } from './stored-secrets.ts';

/** The whole life of a process that runs one service. `THE_LOOP_HEALTH_PORT` turns on `GET /health`. */
export async function runStandalone(service: Service, configPath: string | undefined = configFlag()): Promise<never> {
  const { env } = process;
  const log = createLog(env);
  const stopRequested = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  try {
    const loaded = loadConfig({ path: configPath, env, cwd: process.cwd(), onPassedOver: (note) => log.warn(note) });
    const hosted = await runServices([service], { loaded, env: withStoredSecrets(loaded.config, env), log });
    if (env.THE_LOOP_HEALTH_PORT) await serveHealth(hosted, Number(env.THE_LOOP_HEALTH_PORT));
    if (service.name === 'admin') pointToThisProcess(loaded, env);
    log.info({ service: service.name }, 'ready');
    const failure = await Promise.race([stopRequested.then(() => undefined), hosted.failure]);
    await hosted.stop();
    if (failure) throw failure;
    return process.exit(0);
  } catch (error) {
    log.fatal({ service: service.name }, errorText(error));
    return process.exit(error instanceof ConfigError ? 2 : 1);
  }
}

function configFlag(): string | undefined {
  return parseArgs({ options: { config: { type: 'string', short: 'c' } } }).values.config;
}

async function serveHealth(hosted: RunningServices, port: number): Promise<void> {
  const server = createServer(async (_request, response) => {
    const problem = (await hosted.health()).find((heartbeat) => heartbeat.problem)?.problem;
    response.writeHead(problem ? 503 : 200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ status: problem ? 'unhealthy' : 'ok', problem }));
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
}
