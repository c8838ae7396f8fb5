import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import writeFileAtomic from 'write-file-atomic';
import type { Driver } from '../../../libs/agents/types.ts';
import { ConfigError } from '../../../libs/config/config-error.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { hostPaths } from '../../../libs/machine/host-paths.ts';
import { describeFailure, localMachine } from '../../../libs/machine/machine.ts';
import { statePaths, tmuxSocket } from '../../../libs/runtime/state-paths.ts';
import { orUnconfined, type SandboxFor, sandboxFor } from '../../../libs/sandbox/sandbox.ts';
import { unconfined } from '../../../libs/sandbox/unconfined.ts';
import { shellWord } from '../../../libs/text/escape.ts';
import { digest } from '../checkout/workspace.ts';
import type { TmuxResult } from '../tmux/control-client.ts';
import type { Reach } from '../tmux/probe.ts';
import { connectTmux, type Tmux } from '../tmux/tmux.ts';
import { type AgentEnvironment, prepareAgentEnvironment, withheldVariables } from './environment.ts';
import { sandboxOnHost } from './host-sandbox.ts';
import { publishCommand } from './publish-command.ts';
import { machineThroughTmux } from './through-tmux.ts';

export interface TrustRequest {
  /** Its repository's settings say what the harness is. */
  ref: string;
  harness: string;
  directories: readonly string[];
  cwd: string;
}

/** The runner's ways of reaching the machine where agents run. */
export interface MachineAccess extends Reach {
  /** The server that `tmux` reaches, on which agents are started. */
  socket: string;
  /** For another server, which is never started. */
  connectTo(socket: string): Tmux;
  /** False when the tmux server is someone else's to start, so that its absence is waited out. */
  mayStartServer: boolean;
  environment: AgentEnvironment;
  sandboxFor: SandboxFor;
  /** Pre-answers the harness's trust dialog in the operator's own files, or throws. */
  trust(driver: Driver, request: TrustRequest): Promise<void>;
  /** What keeps agents from running, with the remedy. */
  problem(): Promise<string | undefined>;
  close(): void;
}

/** Agents run where we do, with our environment. */
export async function openOwnMachine(
  config: Config,
  env: NodeJS.ProcessEnv,
  configFile?: string,
): Promise<MachineAccess> {
  const environment = prepareAgentEnvironment(config, env);
  await installCommand(statePaths(config.state.root).bin);
  const machine = localMachine(environment.inherited);
  const { binary, commandTimeoutSeconds } = config.routing.tmux;
  const socket = tmuxSocket(config);
  const timeoutMs = commandTimeoutSeconds * 1000;
  const client = { binary, timeoutMs, env: environment.inherited };
  const { tmux, silence } = listenForSilence(connectTmux({ ...client, socket, mayStartServer: true }));
  const version = await machine.run({ argv: [binary, '-V'], timeoutMs });
  return {
    ...{ tmux, socket, machine, environment, mayStartServer: true },
    connectTo: (other) => connectTmux({ ...client, socket: other, mayStartServer: false }),
    sandboxFor: sandboxFor(config, configFile, env, environment.inherited),
    trust: async (driver, { directories, cwd }) => driver.trust?.(directories, cwd),
    problem: async () =>
      version.outcome === 'not-started' ? `cannot run ${binary}; install tmux 3.2 or later, then restart` : silence(),
    close: () => tmux.close(),
  };
}

/** A heartbeat must not wait for a frozen server, so `silence` goes by the last answer, and asks for the next. */
function listenForSilence({ run, close }: Tmux): { tmux: Tmux; silence(): string | undefined } {
  let last: TmuxResult | undefined;
  let isAsking = false;
  const tmux: Tmux = {
    close,
    async run(...command) {
      last = await run(...command);
      return last;
    },
  };
  function silence(): string | undefined {
    if (last?.outcome !== 'no-server' && !isAsking) {
      isAsking = true;
      void tmux.run('list-sessions -F ""').finally(() => {
        isAsking = false;
      });
    }
    if (last?.outcome !== 'unknown' || !last.isSilence) return undefined;
    return `${last.error}, so messages wait; continue the agents' server with \`kill -CONT\`, or end it`;
  }
  return { tmux, silence };
}

/** Gives agents this very `the-loop`, whether or not it is installed on their PATH. */
async function installCommand(folder: string): Promise<void> {
  // The build puts every file in one folder.
  const words = [process.execPath, fileURLToPath(new URL('the-loop.js', import.meta.url))].map(shellWord).join(' ');
  await writeFileAtomic(join(folder, 'the-loop'), `#!/bin/sh\nexec ${words} "$@"\n`, { mode: 0o700 });
}

const TRUST_TIMEOUT_MS = 60_000;

/** We are in a container. Agents, and every program that we run, are children of the host's tmux server. */
export async function openMountedMachine(
  config: Config,
  env: NodeJS.ProcessEnv,
  configFile?: string,
): Promise<MachineAccess> {
  const { socket, commandTimeoutSeconds } = config.routing.tmux;
  if (!socket?.includes('/')) {
    throw new ConfigError(['routing.tmux.socket must be a path under compose; run `the-loop init --compose` again.']);
  }
  const paths = hostPaths(config.state.root);
  const { bin } = statePaths(config.state.root);
  const environment = prepareAgentEnvironment(config, env);
  await publishCommand(bin);
  const command = join(bin, 'the-loop');
  const connectTo = (server: string): Tmux =>
    connectTmux({
      binary: paths.tmuxClient,
      socket: server,
      mayStartServer: false,
      timeoutMs: commandTimeoutSeconds * 1000,
      // With no PATH from us, the server uses its own.
      env: { LANG: 'C.UTF-8' },
    });
  const tmux = connectTo(socket);
  const machine = machineThroughTmux({
    tmux,
    command: [command],
    socketPath: join(paths.folder, digest(config.runner.name).slice(0, 8)),
    withheld: withheldVariables(config),
  });

  async function trust(_driver: Driver, { ref, harness, directories, cwd }: TrustRequest): Promise<void> {
    const result = await machine.run({
      argv: [command, 'on-host', 'trust', '--', ref, harness, cwd, ...directories],
      env: { THE_LOOP_CLI_CONFIG: env.THE_LOOP_CLI_CONFIG ?? '' },
      timeoutMs: TRUST_TIMEOUT_MS,
    });
    if (result.outcome === 'exited' && result.code === 0) return;
    throw new Error(describeFailure('the trust write on the host', result, { timeoutMs: TRUST_TIMEOUT_MS }));
  }

  return {
    ...{ tmux, socket, connectTo, machine, environment, trust, mayStartServer: false },
    // A container's variables would be of no use outside it, so an unconfined agent has the tmux server's.
    sandboxFor: orUnconfined(sandboxOnHost(machine, command, configFile), unconfined(config, env, {})),
    async problem(): Promise<string | undefined> {
      const answer = await tmux.run('list-sessions -F ""');
      if (answer.outcome === 'ok') return undefined;
      const cause = 'error' in answer ? `cannot be used (${answer.error})` : 'is not running, so messages wait';
      return `the host's tmux server ${cause}; on the host, run ${paths.startTmux}`;
    },
    close(): void {
      machine.close();
      tmux.close();
    },
  };
}
