import { join } from 'node:path';
import { AGENT_VARIABLES } from '../../../libs/agents/registry.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { secretVariableNames } from '../../../libs/config/secrets.ts';
import { adminUrl } from '../../../libs/runtime/installation.ts';
import { makePrivateFolder, statePaths } from '../../../libs/runtime/state-paths.ts';

export interface AgentEnvironment {
  /** Our environment without our secrets: outside a container, all that tmux, git and setup commands get. */
  inherited: Record<string, string>;
  /** The folder for one run of an agent. */
  runFolder(epoch: string): string;
  /** Turns an agent's command into the one that tmux runs. */
  wrap(argv: readonly string[], cwd: string): string[];
  variables(ref: string, token: string): Record<string, string>;
}

/** These describe our own terminal or process, not the agent's. */
const NOT_INHERITED = [
  ...['TMUX', 'TMUX_PANE', 'TERM', 'TERM_PROGRAM', 'TERM_PROGRAM_VERSION', 'COLUMNS', 'LINES'],
  ...['PWD', 'OLDPWD', 'SHLVL', '_', 'NODE_CHANNEL_FD', 'NODE_CHANNEL_SERIALIZATION_MODE', 'THE_LOOP_HEALTH_PORT'],
  ...AGENT_VARIABLES,
];

/** Everything variable comes as an argument, so no text is ever read as shell code. tmux's own `-c` ignores a missing folder. */
const LAUNCH_SCRIPT = 'cd "$1" || exit 127; PATH="$2:$PATH"; unset $3; shift 3; exec "$@"';

export function withheldVariables(config: Config): string[] {
  return [...secretVariableNames(config), ...NOT_INHERITED];
}

/** `source` is whose environment agents get. A container's would be of no use outside it. */
export function prepareAgentEnvironment(
  config: Config,
  env: NodeJS.ProcessEnv,
  source: 'runner' | 'tmux-server',
): AgentEnvironment {
  const paths = statePaths(config.state.root);
  const secrets = secretVariableNames(config);
  const withheld = new Set(withheldVariables(config));
  const inherited = Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value === undefined || withheld.has(name) ? [] : [[name, value]])),
  );
  makePrivateFolder(paths.sessions);
  makePrivateFolder(paths.bin);
  return {
    inherited,
    runFolder: (epoch) => join(paths.sessions, epoch),
    // The secrets are unset as well as left out, since a server that was already running may have them.
    wrap: (argv, cwd) => ['sh', '-c', LAUNCH_SCRIPT, 'sh', cwd, paths.bin, secrets.join(' '), ...argv],
    variables: (ref, token) => ({
      ...(source === 'runner' && inherited),
      THE_LOOP_WORK_ITEM: ref,
      THE_LOOP_SESSION_TOKEN: token,
      THE_LOOP_API_URL: env.THE_LOOP_API_URL || adminUrl(config),
    }),
  };
}
