import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import writeFileAtomic from 'write-file-atomic';
import type { Config } from '../../../libs/config/schema.ts';
import { localHost } from '../../../libs/machine/local-host.ts';
import { statePaths } from '../../../libs/runtime/state-paths.ts';
import { shellWord } from '../../../libs/text/shell-word.ts';
import { prepareAgentEnvironment } from '../agent-environment.ts';
import { connectTmux } from '../tmux/tmux.ts';
import type { OpenMachine } from './machine.ts';

/** Agents run where we do, with our environment. */
export async function openOwnMachine(config: Config, env: NodeJS.ProcessEnv): Promise<OpenMachine> {
  const environment = prepareAgentEnvironment(config, env, 'runner');
  await installCommand(statePaths(config.state.root).bin);
  const host = localHost(environment.inherited);
  const { binary, socket, commandTimeoutSeconds } = config.routing.tmux;
  const timeoutMs = commandTimeoutSeconds * 1000;
  const tmux = connectTmux({ binary, socket, mayStartServer: true, timeoutMs, env: environment.inherited });
  const version = await host.run({ argv: [binary, '-V'], timeoutMs });
  return {
    machine: {
      tmux,
      mayStartServer: true,
      host,
      environment,
      trust: async (harness, { directories, cwd }) => harness.trust?.(directories, cwd),
    },
    problem: async () =>
      version.outcome === 'not-started' ? `cannot run ${binary}; install tmux 3.2 or later, then restart` : undefined,
    close: () => tmux.close(),
  };
}

/** Gives agents this very `the-loop`, whether or not it is installed on their PATH. */
async function installCommand(folder: string): Promise<void> {
  // The build puts every file in one folder.
  const words = [process.execPath, fileURLToPath(new URL('the-loop.js', import.meta.url))].map(shellWord).join(' ');
  await writeFileAtomic(join(folder, 'the-loop'), `#!/bin/sh\nexec ${words} "$@"\n`, { mode: 0o700 });
}
