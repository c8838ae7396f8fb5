import { dirname, join, relative } from 'node:path';
import { loadAgents, setupOf } from '../../../../../libs/agents/drivers.ts';
import type { Mounts } from '../../../../../libs/agents/types.ts';
import { templatesIn } from '../../../../../libs/config/paths.ts';
import type { Config } from '../../../../../libs/config/schema.ts';
import { defaultChatVariable } from '../../../../../libs/config/sections/integrations.ts';
import { hostPaths } from '../../../../../libs/machine/host-paths.ts';
import { loadSetup } from '../../../../../libs/platform/load-setup.ts';
import { platformsInUse } from '../../../../../libs/platform/registry.ts';
import { LONGEST_SOCKET_PATH, statePaths } from '../../../../../libs/runtime/state-paths.ts';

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
export async function composeProblems(config: Config, file: string): Promise<string[]> {
  const { routing, state, service } = config;
  const { socket } = routing.tmux;
  const problems: string[] = [];
  if (!socket?.includes('/')) {
    problems.push(`set routing.tmux.socket to a path in a folder of its own, such as ${socketUnder(state.root)}`);
  }
  for (const path of [socket ?? '', join(hostPaths(state.root).folder, 'a-runner')]) {
    if (Buffer.byteLength(path) <= LONGEST_SOCKET_PATH) continue;
    problems.push(`${dirname(path)} is too long for a socket; shorten state.root and routing.tmux.socket`);
  }
  for (const { path, template } of templatesIn(config)) {
    if (!isInside(dirname(file), template)) problems.push(`move ${path.join('.')} into ${dirname(file)}`);
  }
  if (config.notifications.webhook.urlEnv !== defaultChatVariable) problems.push('remove notifications.webhook.urlEnv');
  if (!service.enabled) problems.push('turn service.enabled on');
  for (const setup of await Promise.all(platformsInUse(config).map(loadSetup))) {
    problems.push(...(setup.composeProblems?.(config) ?? []));
    for (const [key, path] of Object.entries(setup.mountedFiles?.(config) ?? {}))
      if (path && !isInside(dirname(file), path)) problems.push(`move ${key} into ${dirname(file)}`);
  }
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
