import { readFileSync, rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { describeFailure } from '../../../libs/machine/machine.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { makePrivateFolder, statePaths } from '../../../libs/runtime/state-paths.ts';
import { AgentFolder } from '../../../libs/sandbox/agent-files.ts';
import { call } from '../../../libs/sandbox/gateway/outbound.ts';
import {
  connectTo,
  controlSocket,
  isOpen,
  listRuns,
  policyFile,
  type RunPolicy,
  readPolicy,
} from '../../../libs/sandbox/gateway/policy.ts';
import type { MachineAccess } from '../machine/access.ts';
import { doErrand, ERRAND_VARIABLE, type Errand, type ErrandResult, errandResultSchema } from './on-machine.ts';

const TIMEOUT_MS = 60_000;
/** In a session of its own, so that it outlives us. Agents trust the machine's certificates, and Node only when told to. */
const START = `cd /; umask 077
for file in "$NODE_EXTRA_CA_CERTS" "$SSL_CERT_FILE" /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt; do
  [ -f "$file" ] && export NODE_EXTRA_CA_CERTS="$file" && break
done
exec setsid -f "$0" on-host gateway "$1" </dev/null >>"$1/log" 2>&1`;

/** The runner's hold on the gateway, a process on the agents' machine that is every sandbox's only way out. */
export class Gateway {
  readonly folder: string;
  readonly #command: string;
  readonly #runner: string;
  readonly #loginProblems = new LRUCache<string, Promise<string | undefined>>({ max: 100, ttl: 5000 });
  #link: Promise<Socket> | undefined;
  #hasStartedOne = false;
  #isStopped = false;

  constructor(
    private readonly context: ServiceContext,
    private readonly access: MachineAccess,
  ) {
    const { state, runner } = context.config();
    this.folder = join(statePaths(state.root).sessions, '.gateway');
    this.#command = join(statePaths(state.root).bin, 'the-loop');
    this.#runner = runner.name;
    makePrivateFolder(this.folder);
  }

  get isRunning(): boolean {
    return this.#link !== undefined;
  }

  /** The open runs of this runner. */
  runs(): [runId: string, policy: RunPolicy][] {
    return listRuns(this.folder).flatMap((runId) => {
      const policy = readPolicy(this.folder, runId);
      return policy?.runner === this.#runner ? [[runId, policy] as [string, RunPolicy]] : [];
    });
  }

  isOpen(runId: string): boolean {
    return isOpen(this.folder, runId);
  }

  /** Its keys go, and the gateway cuts it off. */
  close(runId: string): void {
    rmSync(policyFile(this.folder, runId), { force: true });
    new AgentFolder(this.folder).remove(runId);
  }

  async onMachine(errand: Errand): Promise<ErrandResult> {
    const { machine, environment } = this.access;
    if (!this.context.env.THE_LOOP_HOST_MOUNTED) return doErrand(errand, environment.inherited);
    const env = { [ERRAND_VARIABLE]: JSON.stringify(errand) };
    const result = await machine.run({ argv: [this.#command, 'on-host', 'errand'], env, timeoutMs: TIMEOUT_MS });
    if (result.outcome === 'exited' && result.code === 0) return errandResultSchema.parse(JSON.parse(result.stdout));
    return { problem: describeFailure('preparing the sandbox on the host', result, { timeoutMs: TIMEOUT_MS }) };
  }

  /** It is asked at every look at an agent that waits to be confined, so an answer is kept for a moment. */
  loginProblem(settings: Errand['settings'], harness: string): Promise<string | undefined> {
    const errand = { kind: 'check-login', settings, harness } as const;
    const key = JSON.stringify(errand);
    const answer = this.#loginProblems.get(key) ?? this.onMachine(errand).then(({ problem }) => problem);
    this.#loginProblems.set(key, answer, { noUpdateTTL: true });
    return answer;
  }

  /** Returns once a gateway serves every open run. Throws if none will. */
  async serveRuns(): Promise<void> {
    const ask = async (): Promise<void> => {
      await this.keepRunning();
      await call(controlSocket(this.folder), '/');
    };
    // It may have died just now.
    await ask().catch(() => sleep(100).then(ask));
  }

  /** While we hold a connection it stays, and when that ends we know that it is gone. */
  keepRunning(): Promise<Socket> {
    this.#link ??= this.#connect().then(
      (socket) => {
        socket.on('error', () => {}).resume();
        socket.once('close', () => {
          this.#link = undefined;
        });
        return this.#isStopped ? socket.destroy() : socket;
      },
      (error: unknown) => {
        this.#link = undefined;
        throw error;
      },
    );
    return this.#link;
  }

  /** Each start of the runner replaces the gateway, which so has this release's code and the new environment. */
  async #connect(): Promise<Socket> {
    const path = controlSocket(this.folder);
    const attempt = (): Promise<Socket | undefined> => connectTo(path).catch(() => undefined);
    const running = this.#hasStartedOne && (await attempt());
    if (running) return running;
    const inode = (): number | undefined => new AgentFolder(this.folder).entry(path)?.ino;
    const before = inode();
    const started = await this.access.machine.run({
      argv: ['sh', '-c', START, this.#command, this.folder],
      timeoutMs: TIMEOUT_MS,
    });
    const hasStarted = started.outcome === 'exited' && started.code === 0;
    for (const deadline = Date.now() + TIMEOUT_MS; hasStarted && !this.#isStopped && Date.now() < deadline; ) {
      const socket = inode() !== before && (await attempt());
      this.#hasStartedOne ||= Boolean(socket);
      if (socket) return socket;
      await sleep(10);
    }
    const cause = hasStarted
      ? readFileSync(join(this.folder, 'log'), 'utf8').trim().slice(-300) || 'it did not answer'
      : describeFailure('setsid', started, { timeoutMs: TIMEOUT_MS });
    throw new Error(`the sandbox's gateway did not start: ${cause}`);
  }

  /** Agents keep their gateway. With none left, it ends. */
  stop(): void {
    this.#isStopped = true;
    this.#link?.then((socket) => socket.destroy()).catch(() => {});
  }
}
