import { z } from 'zod';
import type { Config } from '../config/schema.ts';
import { webhookAddress } from '../config/sections/webhooks.ts';
import { type Heartbeat, isBeating, type ServiceName, serviceNameSchema } from '../domain/heartbeat.ts';
import { platformsInUse } from '../platform/registry.ts';
import type { KnownRunner } from '../store/runners.ts';

const serviceStatusSchema = z.object({
  name: z.string(),
  state: z.enum(['running', 'unhealthy', 'not-running', 'disabled']),
  pid: z.number().optional(),
  detail: z.string().optional(),
});
type ServiceStatus = z.infer<typeof serviceStatusSchema>;

export const statusSchema = z.object({
  /** Every enabled service is running. */
  ok: z.boolean(),
  services: z.array(serviceStatusSchema),
  warnings: z.array(z.string()),
});
export type Status = z.infer<typeof statusSchema>;

/** Of several `runners`, each gets a row of its own. */
export function summarizeStatus(
  config: Config,
  heartbeats: readonly Heartbeat[],
  warnings: string[],
  runners: readonly KnownRunner[] = [],
): Status {
  const beating = heartbeats.filter((heartbeat) => isBeating(heartbeat, Date.now())).sort((a, b) => b.at - a.at);
  const row = (name: string, servedBy: ServiceName, enabled: boolean, detail?: string): ServiceStatus => {
    if (!enabled) return { name, state: 'disabled' };
    const heartbeat = beating.find(({ service }) => service === servedBy);
    if (!heartbeat) return { name, state: 'not-running' };
    return {
      name,
      state: heartbeat.problem ? 'unhealthy' : 'running',
      pid: heartbeat.pid,
      detail: heartbeat.problem ?? detail,
    };
  };
  const { service, polling } = config;
  const { host, port } = webhookAddress(config);
  const webhooks = platformsInUse(config).map((platform) => platform.webhook(config));
  const services = [
    row('service', 'admin', service.enabled, `http://${service.host}:${service.port}`),
    ...webhooks.map(({ name, enabled, path }) => row(name, 'ingest', enabled, `http://${host}:${port}${path}`)),
    row('poller', 'ingest', polling.enabled),
    ...serviceNameSchema.options.filter((name) => name !== 'admin').map((name) => row(name, name, true)),
    ...(runners.length > 1 ? runners.map(runnerRow) : []),
  ];
  return { ok: services.every(({ state }) => state === 'running' || state === 'disabled'), services, warnings };
}

function runnerRow({ name, load, isPresent, isDraining, problem }: KnownRunner): ServiceStatus {
  const detail = `open sessions: ${load}${isDraining ? '; draining' : ''}`;
  const row = { name: `runner ${name}`, detail };
  if (isPresent) return problem ? { ...row, state: 'unhealthy', detail: problem } : { ...row, state: 'running' };
  // Nothing waits for a machine that has been emptied and turned off.
  if (load === 0) return { ...row, state: 'disabled' };
  return { ...row, state: 'not-running', detail: `${detail}; start it, or use \`the-loop sessions move\`` };
}
