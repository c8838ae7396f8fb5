import { execa } from 'execa';
import type { LoadedConfig } from '../../../../../libs/config/load-config.ts';
import type { Config } from '../../../../../libs/config/schema.ts';
import { mostConfined } from '../../../../../libs/config/settings.ts';
import { type Finding, failed, passed, warned } from '../../../../../libs/domain/finding.ts';
import { socketFlags } from '../../../../../libs/domain/notice.ts';
import { runProgram } from '../../../../../libs/machine/programs.ts';
import { tmuxSocket } from '../../../../../libs/runtime/state-paths.ts';
import { sandboxFor } from '../../../../../libs/sandbox/sandbox.ts';

export async function checkTmux(config: Config): Promise<Finding[]> {
  const { binary, commandTimeoutSeconds } = config.routing.tmux;
  const fix = 'install tmux 3.2 or later, or name it in routing.tmux.binary';
  const { output, error } = await runProgram(binary, ['-V']);
  if (output === undefined) return [failed('tmux', error, fix)];
  // A build from source may have no number.
  const [, major = Infinity, minor = 0] = /^tmux (?:next-)?(\d+)\.(\d+)/.exec(output) ?? [];
  if (Number(major) < 3 || (Number(major) === 3 && Number(minor) < 2))
    return [failed('tmux', `${output} is too old`, fix)];

  const flags = socketFlags(tmuxSocket(config));
  // With no pipes, which a frozen server would hold open.
  const options = { stdio: 'ignore', reject: false, timeout: commandTimeoutSeconds * 1000 } as const;
  const { timedOut } = await execa(binary, [...flags, '-N', 'list-sessions'], options);
  if (!timedOut) return [passed('tmux', output)];
  const detail = `the agents' server (${flags.join(' ')}) did not answer within ${commandTimeoutSeconds} s`;
  return [failed('tmux', detail, 'continue it with `kill -CONT`, or end it; its agents are then resumed')];
}

/** Starts one, as the runner would. */
export async function checkSandbox({ config, file }: LoadedConfig): Promise<Finding[]> {
  const off = [{ enabled: config.routing.sandbox.enabled, key: 'routing', where: '' }]
    .concat(
      Object.entries(config.repositories).map(([name, { sandbox }]) => ({
        enabled: Object(sandbox).enabled !== false,
        key: `repositories.${name}`,
        where: ` for ${name}`,
      })),
    )
    .filter(({ enabled }) => !enabled)
    .map(({ key, where }) =>
      warned('sandbox', `it is off${where}, so agents have all of this user's access`, `remove ${key}.sandbox.enabled`),
    );
  const settings = mostConfined(config);
  if (!settings.sandbox.enabled) return off;
  const problem = await sandboxFor(config, file, process.env)(settings).problem();
  return [problem ? failed('sandbox', problem.reason, problem.fix) : passed('sandbox', 'bubblewrap starts'), ...off];
}
