import type { Config } from '../../../../../libs/config/schema.ts';
import { type Finding, failed, passed, warned } from '../../../../../libs/domain/finding.ts';
import { runProgram } from '../../../../../libs/machine/programs.ts';

export async function checkTmux({ routing }: Config): Promise<Finding[]> {
  const fix = 'install tmux 3.2 or later, or name it in routing.tmux.binary';
  const { output, error } = await runProgram(routing.tmux.binary, ['-V']);
  if (output === undefined) return [failed('tmux', error, fix)];
  // A build from source may have no number.
  const [, major = Infinity, minor = 0] = /^tmux (?:next-)?(\d+)\.(\d+)/.exec(output) ?? [];
  const isTooOld = Number(major) < 3 || (Number(major) === 3 && Number(minor) < 2);
  return [isTooOld ? failed('tmux', `${output} is too old`, fix) : passed('tmux', output)];
}

export async function checkGit({ routing }: Config): Promise<Finding[]> {
  const git = routing.workspace.gitBinary;
  const { output, error } = await runProgram(git, ['--version']);
  if (output === undefined) return [failed('git', error, 'install git, or name it in routing.workspace.gitBinary')];
  // Outside any repository, since a new checkout has no settings of its own.
  const identity = await runProgram(git, ['var', 'GIT_AUTHOR_IDENT'], { cwd: '/' });
  if (identity.output) return [passed('git', output)];
  const fix = 'set user.name and user.email with `git config --global`';
  return [warned('git', `${output} has no author for the agent's commits`, fix)];
}
