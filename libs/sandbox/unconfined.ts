import type { Config } from '../config/schema.ts';
import { platformTokenNames, secretVariableNames } from '../config/secrets.ts';
import { statePaths } from '../runtime/state-paths.ts';
import type { Sandbox, Wrapped } from './types.ts';

/** Everything variable comes as an argument, so no text is ever read as shell code. tmux's own `-c` ignores a missing folder. */
const LAUNCH_SCRIPT = 'cd "$1" || exit 127; PATH="$2:$PATH"; unset $3; shift 3; exec "$@"';

/** With the sandbox off, a command is the operator in all but our secrets. Of a policy, only `cwd` and the variables count. */
export function unconfined(
  config: Config,
  operator: NodeJS.ProcessEnv,
  inherited: Readonly<Record<string, string>>,
): Sandbox {
  return {
    problem: async () => undefined,
    async wrap(argv, { cwd, env, passEnv }): Promise<Wrapped> {
      const tokens = platformTokenNames(config);
      // Only a copy of the environment lacks the secrets that `init` stored.
      const passed = Object.entries(operator).flatMap(([name, value]) =>
        value !== undefined && tokens.includes(name) && passEnv.includes(name) ? [[name, value]] : [],
      );
      // They are unset as well as left out, since a tmux server that was already running may have them.
      const withheld = [
        ...secretVariableNames(config),
        ...tokens.filter((name) => !passEnv.includes(name) && !(name in env)),
      ];
      return {
        argv: ['sh', '-c', LAUNCH_SCRIPT, 'sh', cwd, statePaths(config.state.root).bin, withheld.join(' '), ...argv],
        env: { ...inherited, ...Object.fromEntries(passed), ...env },
      };
    },
  };
}
