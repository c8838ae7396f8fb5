import { dirname, join, relative } from 'node:path';
import { loadAgents, setupOf } from '../../../../../libs/agents/drivers.ts';
import type { Mounts } from '../../../../../libs/agents/types.ts';
import type { Config } from '../../../../../libs/config/schema.ts';
import { defaultChatVariable } from '../../../../../libs/config/sections/notifications.ts';
import { defaultSecretVariable } from '../../../../../libs/config/sections/webhooks.ts';
import { hostPaths } from '../../../../../libs/machine/host-paths.ts';
import { statePaths } from '../../../../../libs/runtime/state-paths.ts';

// The kernel's limit is 108 bytes.
const LONGEST_SOCKET_PATH = 100;

/** The host's folders that docker-compose.yml mounts, by the variable that names each. */
export async function mountedFolders(
  config: Config,
  file: string,
  socket: string,
  home: string,
): Promise<Record<string, string>> {
  const { state, routing, eventLog } = config;
  return {
    THE_LOOP_CONFIG_FOLDER: dirname(file),
    THE_LOOP_LOG_FOLDER: dirname(eventLog.path),
    THE_LOOP_POLLER_FOLDER: pollerFolder(state.root),
    THE_LOOP_AGENTS_FOLDER: statePaths(state.root).sessions,
    THE_LOOP_BIN_FOLDER: statePaths(state.root).bin,
    THE_LOOP_HOST_FOLDER: hostPaths(state.root).folder,
    THE_LOOP_TMUX_FOLDER: dirname(socket),
    THE_LOOP_WORK_FOLDER: routing.workspace.root ?? routing.spawnWorkdir,
    ...(await agentMounts(config, home)).folders,
  };
}

export async function agentMounts({ routing }: Config, home: string): Promise<Required<Mounts>> {
  const env = { ...process.env, HOME: home };
  const all = [...(await loadAgents())].map(([name, agent]) => agent.mounts?.(setupOf(routing, name, env)));
  const merged = (part: keyof Mounts): Mounts['folders'] => Object.assign({}, ...all.map((mounts) => mounts?.[part]));
  return { folders: merged('folders'), variables: merged('variables') };
}

/** The settings that would not work from inside the containers, each with its remedy. */
export function composeProblems(config: Config, file: string): string[] {
  const { routing, webhooks, integrations, state, service } = config;
  const { socket } = routing.tmux;
  const problems: string[] = [];
  if (!socket?.includes('/')) {
    problems.push(`set routing.tmux.socket to a path in a folder of its own, such as ${socketUnder(state.root)}`);
  }
  for (const path of [socket ?? '', join(hostPaths(state.root).folder, 'a-runner')]) {
    if (Buffer.byteLength(path) <= LONGEST_SOCKET_PATH) continue;
    problems.push(`${dirname(path)} is too long for a socket; shorten state.root and routing.tmux.socket`);
  }
  for (const key of ['promptTemplate', 'spawnPromptTemplate'] as const) {
    const template = routing[key];
    if (template && !isInside(dirname(file), template)) problems.push(`move routing.${key} into ${dirname(file)}`);
  }
  if (webhooks.ghWebhook.secretEnv !== defaultSecretVariable) problems.push('remove webhooks.ghWebhook.secretEnv');
  if (!integrations.github.api.tokenEnv.includes('GH_TOKEN'))
    problems.push('add GH_TOKEN to integrations.github.api.tokenEnv');
  if (integrations.github.app.privateKeyFile)
    problems.push('replace integrations.github.app.privateKeyFile with THE_LOOP_GH_APP_PRIVATE_KEY in .env');
  if (config.notifications.webhook.urlEnv !== defaultChatVariable) problems.push('remove notifications.webhook.urlEnv');
  if (!service.enabled) problems.push('turn service.enabled on');
  return problems;
}

export function pollerFolder(stateRoot: string): string {
  return join(stateRoot, 'poller');
}

export function socketUnder(stateRoot: string): string {
  return join(stateRoot, 'tmux', 'server');
}

export function isInside(folder: string, path: string): boolean {
  return relative(folder, path).split('/')[0] !== '..';
}
