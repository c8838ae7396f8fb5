import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import writeFileAtomic from 'write-file-atomic';
import type { Config } from '../../libs/config/schema.ts';
import { secretVariableNames } from '../../libs/config/secrets.ts';
import { adminUrl } from '../../libs/service/admin-url.ts';
import { makePrivateFolder, statePaths } from '../../libs/service/state-paths.ts';

export interface AgentEnvironment {
  /** Our environment without our secrets: all that tmux, git and setup commands get. */
  inherited: Record<string, string>;
  /** The folder for one run of an agent. */
  runFolder(epoch: string): string;
  /** Turns an agent's command into the one that tmux runs. */
  wrap(argv: readonly string[], cwd: string): string[];
  variables(ref: string, token: string): Record<string, string>;
}

/** These describe our own terminal or process, not the agent's. */
const NOT_INHERITED = [
  ...[
    'TMUX',
    'TMUX_PANE',
    'TERM',
    'TERM_PROGRAM',
    'TERM_PROGRAM_VERSION',
    'COLUMNS',
    'LINES',
    'PWD',
    'OLDPWD',
    'SHLVL',
    '_',
  ],
  ...['CLAUDECODE', 'NODE_CHANNEL_FD', 'NODE_CHANNEL_SERIALIZATION_MODE', 'THE_LOOP_HEALTH_PORT'],
];

/** Everything variable comes as an argument, so no text is ever read as shell code. tmux's own `-c` ignores a missing folder. */
const LAUNCH_SCRIPT = 'cd "$1" || exit 127; PATH="$2:$PATH"; unset $3; shift 3; exec "$@"';

export async function prepareAgentEnvironment(config: Config, env: NodeJS.ProcessEnv): Promise<AgentEnvironment> {
  const paths = statePaths(config.state.root);
  const secrets = secretVariableNames(config);
  const withheld = new Set([...secrets, ...NOT_INHERITED]);
  const inherited = Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value === undefined || withheld.has(name) ? [] : [[name, value]])),
  );
  makePrivateFolder(paths.sessions);
  await installCommand(paths.bin);
  return {
    inherited,
    runFolder: (epoch) => join(paths.sessions, epoch),
    // The secrets are unset as well as left out, since a server that was already running may have them.
    wrap: (argv, cwd) => ['sh', '-c', LAUNCH_SCRIPT, 'sh', cwd, paths.bin, secrets.join(' '), ...argv],
    variables: (ref, token) => ({
      ...inherited,
      THE_LOOP_WORK_ITEM: ref,
      THE_LOOP_SESSION_TOKEN: token,
      THE_LOOP_API_URL: env.THE_LOOP_API_URL || adminUrl(config),
    }),
  };
}

/** Gives agents this very `the-loop`, whether or not it is installed on their PATH. */
async function installCommand(folder: string): Promise<void> {
  makePrivateFolder(folder);
  // The build puts every file in one folder.
  const program = [process.execPath, fileURLToPath(new URL('the-loop.js', import.meta.url))];
  const words = program.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
  await writeFileAtomic(join(folder, 'the-loop'), `#!/bin/sh\nexec ${words} "$@"\n`, { mode: 0o700 });
}
