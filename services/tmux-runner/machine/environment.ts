import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { AGENT_VARIABLES } from '../../../libs/agents/registry.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { platformTokenNames, secretVariableNames } from '../../../libs/config/secrets.ts';
import { adminUrl } from '../../../libs/runtime/installation.ts';
import { makePrivateFolder, statePaths } from '../../../libs/runtime/state-paths.ts';

export interface AgentEnvironment {
  /** Our environment without our secrets: outside a container, all that tmux and unconfined commands get. */
  inherited: Record<string, string>;
  /** The folder for one run of an agent. */
  runFolder(epoch: string): string;
  /** A work item's own HOME, which outlasts its agent's runs. */
  home(itemId: string): string;
  /** Exists once that request to remove a checkout has been carried out. */
  removalMark(request: string): string;
  variables(ref: string, token: string): Record<string, string>;
}

/** These describe our own terminal or process, not the agent's. */
const NOT_INHERITED = [
  ...['TMUX', 'TMUX_PANE', 'TERM', 'TERM_PROGRAM', 'TERM_PROGRAM_VERSION', 'COLUMNS', 'LINES'],
  ...['PWD', 'OLDPWD', 'SHLVL', '_', 'NODE_CHANNEL_FD', 'NODE_CHANNEL_SERIALIZATION_MODE', 'THE_LOOP_HEALTH_PORT'],
  ...AGENT_VARIABLES,
];

export function withheldVariables(config: Config): string[] {
  const tokens = platformTokenNames(config).filter((name) => !config.routing.passEnv.includes(name));
  return [...secretVariableNames(config), ...tokens, ...NOT_INHERITED];
}

function nameFor(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 16);
}

export function prepareAgentEnvironment(config: Config, env: NodeJS.ProcessEnv): AgentEnvironment {
  const paths = statePaths(config.state.root);
  const withheld = new Set(withheldVariables(config));
  const inherited = Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value === undefined || withheld.has(name) ? [] : [[name, value]])),
  );
  makePrivateFolder(paths.sessions);
  makePrivateFolder(paths.bin);
  return {
    inherited,
    runFolder: (epoch) => join(paths.sessions, epoch),
    home: (itemId) => join(paths.homes, nameFor(itemId)),
    removalMark: (request) => join(paths.sessions, '.removals', nameFor(request)),
    variables: (ref, token) => ({
      THE_LOOP_WORK_ITEM: ref,
      THE_LOOP_SESSION_TOKEN: token,
      THE_LOOP_API_URL: env.THE_LOOP_API_URL || adminUrl(config),
    }),
  };
}
