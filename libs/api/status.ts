import { z } from 'zod';
import type { Config } from '../config/schema.ts';
import { type Heartbeat, isBeating, type ServiceName, serviceNameSchema } from '../domain/heartbeat.ts';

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

export function summarizeStatus(config: Config, heartbeats: readonly Heartbeat[], warnings: string[]): Status {
  const beating = heartbeats.filter((heartbeat) => isBeating(heartbeat, Date.now())).sort((a, b) => b.at - a.at);
  const row = (name: string, host: ServiceName, enabled: boolean, detail?: string): ServiceStatus => {
    if (!enabled) return { name, state: 'disabled' };
    const heartbeat = beating.find(({ service }) => service === host);
    if (!heartbeat) return { name, state: 'not-running' };
    return {
      name,
      state: heartbeat.problem ? 'unhealthy' : 'running',
      pid: heartbeat.pid,
      detail: heartbeat.problem ?? detail,
    };
  };
  const { service, polling } = config;
  const { enabled, host, port, path } = config.webhooks.ghWebhook;
  const services = [
    row('service', 'admin', service.enabled, `http://${service.host}:${service.port}`),
    row('gh-webhook', 'ingest', enabled, `http://${host}:${port}${path}`),
    row('poller', 'ingest', polling.enabled),
    ...serviceNameSchema.options.filter((name) => name !== 'admin').map((name) => row(name, name, true)),
  ];
  return { ok: services.every(({ state }) => state === 'running' || state === 'disabled'), services, warnings };
}
