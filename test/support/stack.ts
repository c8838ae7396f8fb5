import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { stringify } from 'yaml';
import { agentHarness, agentLog } from './agent/agent-log.ts';
import { freePort } from './free-port.ts';
import { startGitHub } from './github/stand-in.ts';
import { redisProgram, startRedis } from './redis.ts';
import { CAN_CONFINE } from './sandbox.ts';
import { serviceProcesses } from './service-processes.ts';
import { privateTmux } from './tmux.ts';
import { until } from './until.ts';

export const LABEL = 'the-loop: auto-execute';
export const WEBHOOK_SECRET = 'webhook-secret-of-this-test';
export const ADMIN_TOKEN = 'admin-token-of-this-test';
const CLI = fileURLToPath(new URL('../../dist/the-loop.js', import.meta.url));

// biome-ignore lint/suspicious/noExplicitAny: tests read config and log lines freely
type Loose = Record<string, any>;

export interface StackOptions {
  /** Laid over the defaults, deeply. `undefined` removes a key. */
  config?: Loose | ((paths: { dir: string; logDir: string }) => Loose);
  env?: Record<string, string | undefined>;
  /** `daemon` is `the-loop start`. `services` runs each from its own entry point, on a Redis that tests can kill. */
  mode?: 'daemon' | 'services';
}

export type Stack = Awaited<ReturnType<typeof createStack>>;

/** The built product with its own folder, Redis, tmux server and GitHub stand-in. Not yet started. */
export async function createStack({ config = {}, env: extraEnv = {}, mode = 'daemon' }: StackOptions = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'loop-')));
  const [home, logDir, workdir] = ['home', 'agent-log', 'workdir'].map((name) => join(dir, name));
  for (const folder of [home, logDir, workdir]) mkdirSync(folder);
  const tmux = privateTmux(dir);
  const github = await startGitHub();
  const redis = mode === 'services' || !redisProgram() ? await startRedis() : undefined;
  const [webhookPort, adminPort] = [await freePort(), await freePort()];
  const webhookUrl = `http://127.0.0.1:${webhookPort}/gh-webhook`;
  const adminUrl = `http://127.0.0.1:${adminPort}`;
  github.sendWebhooksTo(webhookUrl, WEBHOOK_SECRET);

  const configFile = join(dir, 'cli-config.yaml');
  const stateRoot = join(dir, 'state');
  const eventLog = join(stateRoot, 'logs', 'events.jsonl');
  let settings: Loose = {
    state: { root: stateRoot },
    redis: { url: redis?.url },
    webhooks: { ghWebhook: { enabled: true, port: webhookPort } },
    service: { port: adminPort },
    integrations: { github: { api: { baseUrl: github.url } } },
    routing: {
      authorizedUsers: ['maintainer'],
      defaultHarness: 'scripted',
      harnesses: { scripted: { ...agentHarness(logDir), readyPattern: '^> ' } },
      spawnWorkdir: workdir,
      sandbox: { enabled: CAN_CONFINE ? undefined : false, writePaths: [logDir] },
      retryDelaySeconds: 0.1,
      // Most tests count the comments that are posted.
      progress: { enabled: false },
      maxLiveSessions: 100,
      tmux: { socket: tmux.socket, resumeProbeSeconds: 0.5, harnessKillGraceSeconds: 1 },
    },
  };
  function configure(changes: Loose) {
    settings = merge(settings, changes);
    // In one step, or a service could read the file half written.
    writeFileSync(`${configFile}.new`, stringify(settings));
    renameSync(`${configFile}.new`, configFile);
  }
  configure(typeof config === 'function' ? config({ dir, logDir }) : config);

  const env: Record<string, string | undefined> = {
    PATH: process.env.PATH,
    LANG: 'C.UTF-8',
    HOME: home,
    THE_LOOP_CLI_CONFIG: configFile,
    THE_LOOP_GH_WEBHOOK_SECRET: WEBHOOK_SECRET,
    THE_LOOP_ADMIN_TOKEN: ADMIN_TOKEN,
    GH_TOKEN: github.token,
    ...extraEnv,
  };
  const services = serviceProcesses(env, dir);
  const cli = (args: string[], options: Loose = {}) =>
    execa(process.execPath, [CLI, ...args], {
      cwd: dir,
      reject: false,
      extendEnv: false,
      ...(options.input === undefined && { stdin: 'ignore' }),
      ...options,
      env: { ...env, ...options.env },
    });
  const repo = github.createRepo('acme/shop');
  const agents = agentLog(logDir);

  /** The event log's lines of one type, or all, whose fields include `fields`. */
  function events(type?: string, fields: Loose = {}): Loose[] {
    const lines = existsSync(eventLog) ? readFileSync(eventLog, 'utf8').split('\n').slice(0, -1) : [];
    return lines
      .filter((line) => !type || line.includes(`"event":"${type}"`))
      .map((line) => JSON.parse(line))
      .filter((line) => Object.entries(fields).every(([name, value]) => line[name] === value));
  }

  async function api(path: string, body?: unknown, token = env.THE_LOOP_ADMIN_TOKEN) {
    const response = await fetch(`${adminUrl}/api/v1${path}`, {
      method: body === undefined ? 'GET' : 'POST',
      headers: { authorization: `Bearer ${token}`, ...(body !== undefined && { 'content-type': 'application/json' }) },
      body: JSON.stringify(body),
    });
    return { status: response.status, body: (await response.json()) as Loose };
  }

  const logged = (type: string, fields: Loose = {}) =>
    until(`${type} ${JSON.stringify(fields)}`, () => events(type, fields)[0]);

  return {
    ...{ dir, home, logDir, workdir, stateRoot, configFile, eventLog, webhookUrl, adminUrl, env },
    ...{ tmux, github, redis, repo, agents, services, configure, cli, events, logged, api },

    async start() {
      if (mode === 'services') return services.startAll();
      const { exitCode, stdout, stderr } = await cli(['start']);
      if (exitCode !== 0) throw new Error(`the-loop start failed:\n${stdout}\n${stderr}`);
    },

    /** A labelled issue whose agent is running and has its briefing. */
    async startIssue(options: Loose = {}, inRepo = repo) {
      const issue = inRepo.openIssue({ labels: [LABEL], ...options });
      await issue.comment('the-loop start');
      await logged('dispatch.succeeded', { work_item: issue.ref });
      return issue;
    },

    /** For calling an agent's verbs from here. Its own address for them leads nowhere outside its sandbox. */
    async variablesOf(ref: string) {
      const { THE_LOOP_WORK_ITEM, THE_LOOP_SESSION_TOKEN } = (await until('the agent', () => agents.starts(ref)[0]))
        .env;
      return {
        THE_LOOP_WORK_ITEM,
        THE_LOOP_SESSION_TOKEN,
        THE_LOOP_API_URL: adminUrl,
        THE_LOOP_ADMIN_TOKEN: undefined,
      };
    },

    /** Waits until the agent of `ref` has been given `text`. */
    received: (ref: string, text: string) =>
      until(`${ref} to get "${text.slice(0, 60)}"`, () => agents.text(ref).includes(text)),

    session: async (ref: string): Promise<Loose> =>
      (await api('/sessions')).body.find((each: Loose) => each.ref === ref),

    async close() {
      if (mode === 'daemon') await cli(['stop']);
      await services.killAll();
      await Promise.all([tmux.stop(), github.close(), redis?.stop()]);
      if (process.env.KEEP_TEST_FOLDERS) console.log(`kept ${dir}`);
      else rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export async function startStack(options?: StackOptions) {
  const stack = await createStack(options);
  await stack.start().catch(async (error) => {
    await stack.close();
    throw error;
  });
  return stack;
}

function merge(base: Loose, changes: Loose): Loose {
  const isMapping = (value: unknown) => typeof value === 'object' && value !== null && !Array.isArray(value);
  const merged = { ...base };
  for (const [key, value] of Object.entries(changes)) {
    merged[key] = isMapping(value) && isMapping(base[key]) ? merge(base[key], value) : value;
  }
  return merged;
}
