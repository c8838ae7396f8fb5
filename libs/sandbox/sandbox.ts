import type { Config } from '../config/schema.ts';
import { bubblewrap } from './bubblewrap/bubblewrap.ts';
import type { Sandbox } from './types.ts';
import { unconfined } from './unconfined.ts';

export type SandboxFor = (settings: Pick<Config['routing'], 'sandbox'>) => Sandbox;

/**
 * For commands on the machine that this process runs on. `env` is the operator's. `inherited` is for an unconfined
 * command that another process starts, such as a tmux server that has an environment of its own.
 */
export function sandboxFor(
  config: Config,
  configFile: string | undefined,
  env: NodeJS.ProcessEnv,
  inherited: Readonly<Record<string, string>> = {},
): SandboxFor {
  return orUnconfined(bubblewrap(config, configFile, env), unconfined(config, env, inherited));
}

export function orUnconfined(confining: Sandbox, open: Sandbox): SandboxFor {
  return ({ sandbox }) => (sandbox.enabled ? confining : open);
}
