import { join } from 'node:path';
import { ConfigError } from '../../../libs/config/config-error.ts';
import { ensureSecretFile } from '../../../libs/runtime/secret-file.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { statePaths } from '../../../libs/runtime/state-paths.ts';
import { keys } from '../../../libs/store/keys.ts';
import { listRunners } from '../../../libs/store/runners.ts';

/** Two hosts under one name would share a queue, and each would take the other's agents for dead and respawn them. */
export async function claimRunnerName({ config, store }: ServiceContext): Promise<void> {
  const { runner, state } = config();
  // Not the host name, which changes with each container.
  const home = ensureSecretFile(join(statePaths(state.root).sessions, '.runner-id'));
  const holder = await store.redis.hget(keys.runnerHomes, runner.name);
  if (holder === home) return;
  if (holder && (await listRunners(store)).some(({ name, isPresent }) => name === runner.name && isPresent)) {
    throw new ConfigError([
      `the runner "${runner.name}" is running on another host, or from another state.root; give this one its own runner.name or THE_LOOP_RUNNER_NAME`,
    ]);
  }
  // A full Redis refuses the write, and the runner must still start to empty it.
  await store.redis.hset(keys.runnerHomes, runner.name, home).catch(() => {});
}
