import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { connect, type Server, type Socket } from 'node:net';
import { basename, dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';

// The runner and the gateway meet in one folder, which no agent can see:
//   control               the gateway's socket
//   runner-<digest>       a runner's socket
//   <run>/policy.json     what the run may reach. It is open for as long as this file exists.
//   <run>/door/socket     the run's way out
//   <run>/given, home     what a critic is given, and its home

/** Where the gateway answers inside every sandbox. */
export const GATEWAY_PORT = 19_731;
export const GATEWAY_URL = `http://127.0.0.1:${GATEWAY_PORT}`;

const texts = z.array(z.string());
const textsByName = z.record(z.string(), z.string());

/** Served at `/model/<name>`. */
const modelRouteSchema = z.object({
  name: z.string(),
  url: z.string(),
  /** Only paths that begin so are passed on. */
  under: z.string(),
  /** Each key, or the command that prints it, by the placeholder that stands for it. */
  keys: z.record(z.string(), z.union([z.string(), z.object({ argv: texts })])),
  headers: textsByName,
});
export type ModelRoute = z.infer<typeof modelRouteSchema>;

/** A gateway may be one release older or newer than the runner that wrote this, so fields are only ever added. */
export const runPolicySchema = z.object({
  runner: z.string(),
  itemId: z.string(),
  /** A `command` is for setup or teardown. It and a critic end with the runner that started them. */
  purpose: z.enum(['agent', 'shell', 'command', 'critic']),
  openedAt: z.number().catch(0),
  /** From the config. */
  allowHosts: texts,
  /** Those that a person has allowed for this session. */
  grantedHosts: texts.optional(),
  /** Those that the agent's program needs itself. */
  agentHosts: texts,
  /** Those that it calls unasked and does well without, so that a refusal is no news for the ticket. */
  quietHosts: texts,
  /** The same for one call. The next is the work's. */
  quietOnce: texts.catch([]),
  models: z.array(modelRouteSchema),
  verbs: z.object({ url: z.string(), tokenHash: z.string() }).optional(),
  /** The runner's routes that it may call, such as `git`. */
  routes: texts,
  /** The machine's own. */
  proxies: z.object({ http: z.string().optional(), https: z.string().optional(), except: z.string() }),
});
export type RunPolicy = z.infer<typeof runPolicySchema>;
export type Proxies = RunPolicy['proxies'];

/** What the gateway tells a runner. `host` is the entry of `allowHosts` that would have allowed it. */
export const refusalSchema = z.object({ itemId: z.string(), host: z.string(), isQuiet: z.boolean() });
export type Refusal = z.infer<typeof refusalSchema>;

export const RUN_HEADER = 'x-the-loop-run';

export function controlSocket(folder: string): string {
  return join(folder, 'control');
}

export function runnerSocket(folder: string, runner: string): string {
  return join(folder, `runner-${createHash('sha256').update(runner).digest('hex').slice(0, 12)}`);
}

export function runSocket(folder: string, runId: string): string {
  return join(folder, runId, 'door', 'socket');
}

/** Open or not. */
export function listRuns(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? [entry.name] : []));
  } catch {
    return [];
  }
}

export function policyFile(folder: string, runId: string): string {
  return join(folder, runId, 'policy.json');
}

export function isOpen(folder: string, runId: string): boolean {
  return existsSync(policyFile(folder, runId));
}

/** Undefined once the run is closed. */
export function readPolicy(folder: string, runId: string): RunPolicy | undefined {
  try {
    return runPolicySchema.parse(JSON.parse(readFileSync(policyFile(folder, runId), 'utf8')));
  } catch {
    return undefined;
  }
}

export function writePolicy(folder: string, runId: string, policy: RunPolicy): void {
  writeFileAtomic.sync(policyFile(folder, runId), JSON.stringify(policy), { mode: 0o600, fsync: false });
}

/** A socket's path may have about 100 bytes, which a state root alone can exceed. */
async function byShortPath<Result>(path: string, use: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = openSync(dirname(path), 'r');
  return use(`/proc/self/fd/${folder}`).finally(() => closeSync(folder));
}

/** Takes the path over in one step, so that nobody finds it unanswered. Returns a test of whether it is still ours. */
export function listenAt(server: Server, path: string): Promise<() => boolean> {
  return byShortPath(path, async (folder) => {
    const draft = join(folder, `.${randomBytes(6).toString('hex')}`);
    await once(server.listen(draft), 'listening');
    const { ino } = statSync(draft);
    renameSync(draft, path);
    return () => statSync(path, { throwIfNoEntry: false })?.ino === ino;
  });
}

export function connectTo(path: string): Promise<Socket> {
  return byShortPath(path, async (folder) => {
    const socket = connect(join(folder, basename(path)));
    await once(socket, 'connect');
    return socket;
  });
}
