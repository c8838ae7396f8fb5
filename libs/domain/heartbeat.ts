import { z } from 'zod';

export const serviceNameSchema = z.enum(['ingest', 'dispatcher', 'tmux-runner', 'notifier', 'audit', 'admin']);
export type ServiceName = z.infer<typeof serviceNameSchema>;

export const HEARTBEAT_INTERVAL_MS = 5000;

export const heartbeatSchema = z.object({
  service: serviceNameSchema,
  /** A runner's name. */
  runner: z.string().optional(),
  pid: z.number(),
  version: z.string(),
  at: z.number(),
  /** What is wrong, with its remedy. */
  problem: z.string().optional(),
});
export type Heartbeat = z.infer<typeof heartbeatSchema>;

export function isBeating(heartbeat: Heartbeat, now: number): boolean {
  return now - heartbeat.at < 3 * HEARTBEAT_INTERVAL_MS;
}
