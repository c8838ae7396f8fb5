import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { execa, type ResultPromise } from 'execa';
import { freePort } from './free-port.ts';
import { until } from './until.ts';

export interface PrivateRedis {
  url: string;
  /** As `kill -9`. The data and the port are kept. */
  kill(): Promise<void>;
  /** Kills it if it still runs, and resolves once it answers again. */
  restart(): Promise<void>;
  /** Connections stay open but get no answer, until `thaw`. */
  freeze(): Promise<void>;
  thaw(): Promise<void>;
  /** Ends it and removes its data. */
  stop(): Promise<void>;
}

type Server = Omit<PrivateRedis, 'url' | 'restart'> & { start(): Promise<void>; exitOutput?(): string | undefined };

const DURABLE = ['--appendonly', 'yes', '--appendfsync', 'always', '--maxmemory-policy', 'noeviction', '--save', ''];

export async function startRedis(): Promise<PrivateRedis> {
  const port = await freePort();
  const password = randomBytes(16).toString('hex');
  const settings = ['--requirepass', password, ...DURABLE];
  const program = redisProgram();
  const server = program ? await asProcess(program, port, settings) : await inContainer(port, settings);

  async function start(): Promise<void> {
    try {
      await server.start();
      await until(
        'Redis to answer',
        async () => server.exitOutput?.() !== undefined || (await answers(port, password)),
      );
      const output = server.exitOutput?.();
      if (output !== undefined) throw new Error(`${program} exited as it started:\n${output}`);
    } catch (error) {
      await server.stop();
      throw error;
    }
  }

  await start();
  const { kill, freeze, thaw, stop } = server;
  const restart = (): Promise<void> => kill().then(start);
  return { url: `redis://:${password}@127.0.0.1:${port}`, kill, restart, freeze, thaw, stop };
}

export function redisProgram(): string | undefined {
  return ['redis-server', 'valkey-server'].find(isOnPath);
}

function isOnPath(program: string): boolean {
  return (process.env.PATH ?? '').split(delimiter).some((dir) => existsSync(join(dir, program)));
}

async function asProcess(program: string, port: number, settings: string[]): Promise<Server> {
  const dir = await mkdtemp(join(tmpdir(), 'loop-redis-'));
  const args = ['--bind', '127.0.0.1', '--port', String(port), '--dir', dir, ...settings];
  let child: ResultPromise | undefined;
  let exitOutput: string | undefined;

  async function kill(): Promise<void> {
    child?.kill();
    await child;
  }

  return {
    async start() {
      exitOutput = undefined;
      // SIGKILL also ends a frozen server, which matters when this process exits without calling stop.
      child = execa(program, args, { stdin: 'ignore', reject: false, killSignal: 'SIGKILL' });
      void child.then((result) => {
        exitOutput = result.message ?? String(result.stdout);
      });
    },
    exitOutput: () => exitOutput,
    kill,
    freeze: async () => void child?.kill('SIGSTOP'),
    thaw: async () => void child?.kill('SIGCONT'),
    stop: () => kill().then(() => rm(dir, { recursive: true, force: true })),
  };
}

async function inContainer(port: number, settings: string[]): Promise<Server> {
  const { GenericContainer, getContainerRuntimeClient } = await import('testcontainers');
  const docker = await getContainerRuntimeClient().catch((cause: unknown) => {
    throw new Error('No Redis to run: put redis-server or valkey-server on PATH, or start Docker.', { cause });
  });

  class LoopbackContainer extends GenericContainer {
    // testcontainers publishes on every interface, and has no option for the address.
    protected override async beforeContainerCreated(): Promise<void> {
      this.hostConfig.PortBindings = { '6379/tcp': [{ HostIp: '127.0.0.1', HostPort: String(port) }] };
    }
  }

  const started = await new LoopbackContainer('redis:7-bookworm')
    .withCommand(['redis-server', ...settings])
    .withExposedPorts({ container: 6379, host: port })
    .start();
  const container = docker.container.getById(started.getId());
  const state = async () => (await container.inspect()).State;
  let stopped = false;

  async function kill(): Promise<void> {
    if (stopped || !(await state()).Running) return;
    await container.kill();
    await container.wait();
  }

  return {
    async start() {
      if (!(await state()).Running) await container.start();
    },
    kill,
    async freeze() {
      if (!(await state()).Paused) await container.pause();
    },
    async thaw() {
      if (!stopped && (await state()).Paused) await container.unpause();
    },
    async stop() {
      if (stopped) return;
      stopped = true;
      await container.remove({ force: true, v: true });
    },
  };
}

/** PING is refused while the append-only file is still loading, so a PONG means the data is back. */
function answers(port: number, password: string): Promise<boolean> {
  return new Promise((resolve) => {
    let reply = '';
    const socket = connect(port, '127.0.0.1');
    socket.setTimeout(2_000, () => socket.destroy());
    socket.on('data', (chunk) => {
      reply += chunk;
    });
    socket.on('error', () => resolve(false));
    socket.on('close', () => resolve(reply.includes('+PONG')));
    socket.write(`AUTH ${password}\r\nPING\r\nQUIT\r\n`);
  });
}
