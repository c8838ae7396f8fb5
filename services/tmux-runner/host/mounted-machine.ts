import { join } from 'node:path';
import { ConfigError } from '../../../libs/config/config-error.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { hostPaths } from '../../../libs/machine/host-paths.ts';
import { statePaths } from '../../../libs/runtime/state-paths.ts';
import { prepareAgentEnvironment, withheldVariables } from '../agent-environment.ts';
import { describeFailure } from '../checkout/describe-failure.ts';
import { digest } from '../checkout/workspace.ts';
import { connectTmux } from '../tmux/tmux.ts';
import type { OpenMachine, TrustRequest } from './machine.ts';
import { publishCommand } from './publish-command.ts';
import { tmuxHost } from './tmux-host.ts';

const TRUST_TIMEOUT_MS = 60_000;

/** We are in a container. Agents, and every program that we run, are children of the host's tmux server. */
export async function openMountedMachine(config: Config, env: NodeJS.ProcessEnv): Promise<OpenMachine> {
  const { socket, commandTimeoutSeconds } = config.routing.tmux;
  if (!socket?.includes('/')) {
    throw new ConfigError(['routing.tmux.socket must be a path under compose; run `the-loop init --compose` again.']);
  }
  const paths = hostPaths(config.state.root);
  const { bin } = statePaths(config.state.root);
  const environment = prepareAgentEnvironment(config, env, 'tmux-server');
  await publishCommand(bin);
  const command = join(bin, 'the-loop');
  const tmux = connectTmux({
    binary: paths.tmuxClient,
    socket,
    mayStartServer: false,
    timeoutMs: commandTimeoutSeconds * 1000,
    // With no PATH from us, the server uses its own.
    env: { LANG: 'C.UTF-8' },
  });
  const host = tmuxHost({
    tmux,
    command: [command],
    socketPath: join(paths.folder, digest(config.runner.name).slice(0, 8)),
    withheld: withheldVariables(config),
  });

  async function trust({ harnessName, directories, cwd }: TrustRequest): Promise<void> {
    const result = await host.run({
      argv: [command, 'on-host', 'trust', '--', harnessName, cwd, ...directories],
      env: { THE_LOOP_CLI_CONFIG: env.THE_LOOP_CLI_CONFIG ?? '' },
      timeoutMs: TRUST_TIMEOUT_MS,
    });
    if (result.outcome === 'exited' && result.code === 0) return;
    throw new Error(describeFailure('the trust write on the host', result, { timeoutMs: TRUST_TIMEOUT_MS }));
  }

  return {
    machine: { tmux, mayStartServer: false, host, environment, trust: (_harness, request) => trust(request) },
    async problem(): Promise<string | undefined> {
      const answer = await tmux.run('list-sessions -F ""');
      if (answer.outcome === 'ok') return undefined;
      const cause = 'error' in answer ? `cannot be used (${answer.error})` : 'is not running, so messages wait';
      return `the host's tmux server ${cause}; on the host, run ${paths.startTmux}`;
    },
    close(): void {
      host.close();
      tmux.close();
    },
  };
}
