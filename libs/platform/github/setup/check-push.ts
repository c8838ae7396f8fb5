import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../../../config/schema.ts';
import { type Finding, failed, passed } from '../../../domain/finding.ts';
import { runProgram } from '../../../machine/programs.ts';

const UNATTENDED = {
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS: 'false',
  SSH_ASKPASS_REQUIRE: 'force',
};
const SETTINGS = ['core.hooksPath=/dev/null', 'protocol.ext.allow=never', 'commit.gpgSign=false'];
const AUTHOR = ['user.name=the-loop', 'user.email=the-loop@localhost'];

/** A dry run sends nothing, but the server asks for the same login. It has the agent's environment: no stored token. */
export async function checkPush({ routing }: Config, repository: string, url: string): Promise<Finding> {
  const check = `push ${repository}`;
  const cwd = await mkdtemp(join(tmpdir(), 'the-loop-doctor-'));
  const env = { ...process.env, ...UNATTENDED, GIT_DIR: join(cwd, '.git'), GIT_WORK_TREE: cwd };
  const settings = [...SETTINGS, ...AUTHOR].flatMap((setting) => ['-c', setting]);
  const steps = [
    ['init', '--quiet'],
    ['commit', '--quiet', '--allow-empty', '--message', 'check'],
    ['push', '--dry-run', '--force', '--', url, 'HEAD:refs/heads/the-loop-doctor'],
  ];
  const fix =
    routing.workspace.cloneProtocol === 'ssh'
      ? 'give this user an ssh key with write access, which needs no passphrase prompt'
      : 'run `gh auth login` and `gh auth setup-git` with an account that has write access';
  try {
    for (const step of steps) {
      const { error } = await runProgram(routing.workspace.gitBinary, [...settings, ...step], { cwd, env });
      if (error) return failed(check, `an agent could not push to ${url}: ${wordGitError(error)}`, fix);
    }
    return passed(check, `this host's git login may push to ${url}`);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

/** Git names the prompt that we turned off, which the operator never set. */
function wordGitError(error: string): string {
  return error.includes('unable to read askpass response') ? 'git has no login for it' : error;
}
