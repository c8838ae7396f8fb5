import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Settings } from '../config/settings.ts';
import { type Finding, failed, passed } from '../domain/finding.ts';
import { originAt, tokenLogin, trusting } from '../machine/git-login.ts';
import { runProgram } from '../machine/programs.ts';
import type { GitAccess } from './code-host.ts';

type Remote = Pick<GitAccess, 'tokenHost' | 'caFile'> & { cloneUrl: string; sshUrl: string; token: string };

const UNATTENDED = {
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS: 'false',
  SSH_ASKPASS_REQUIRE: 'force',
};
const SETTINGS = ['core.hooksPath=/dev/null', 'protocol.ext.allow=never', 'commit.gpgSign=false'];
const AUTHOR = ['user.name=the-loop', 'user.email=the-loop@localhost'];

/** A dry run sends nothing, but the server asks for the same login: the machine's, and then our token. */
export async function checkPush(
  check: string,
  routing: Settings,
  remote: Remote,
  fixes: { token: string; login: string },
): Promise<Finding> {
  const { tokenHost, token } = remote;
  const url = routing.workspace.cloneProtocol === 'ssh' ? remote.sshUrl : remote.cloneUrl;
  const cwd = await mkdtemp(join(tmpdir(), 'the-loop-doctor-'));
  const env = { ...process.env, ...UNATTENDED, GIT_DIR: join(cwd, '.git'), GIT_WORK_TREE: cwd };
  const git = async (args: string[], login?: ReturnType<typeof tokenLogin>): Promise<string | undefined> => {
    const settings = [...SETTINGS, ...AUTHOR, ...trusting(remote), ...(login?.settings ?? [])].flatMap((setting) => [
      '-c',
      setting,
    ]);
    const options = { cwd, env: { ...env, ...login?.env } };
    return (await runProgram(routing.workspace.gitBinary, [...settings, ...args], options)).error;
  };
  const push = ['push', '--dry-run', '--force', '--', url, 'HEAD:refs/heads/the-loop-doctor'];
  // An unconfined agent pushes by itself, and has no token of ours.
  const origin = routing.sandbox.enabled ? originAt(tokenHost, url) : undefined;
  const ownLogin =
    routing.workspace.cloneProtocol === 'ssh'
      ? 'give this user an ssh key with write access, which needs no passphrase prompt'
      : fixes.login;
  try {
    const unready =
      (await git(['init', '--quiet'])) ?? (await git(['commit', '--quiet', '--allow-empty', '-m', 'check']));
    let error = unready ?? (await git(push));
    if (!error) return passed(check, `this machine's git login may push to ${url}`);
    if (origin && !unready) error = await git(push, tokenLogin(origin, token));
    if (!error) return passed(check, `the-loop's token may push to ${url}`);
    const fix = origin ? `${fixes.token}, or ${ownLogin}` : ownLogin;
    return failed(check, `an agent could not push to ${url}: ${wordGitError(error).replaceAll(token, '***')}`, fix);
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}

/** Git names the prompt that we turned off, which the operator never set. */
function wordGitError(error: string): string {
  return error.includes('unable to read askpass response') ? 'git has no login for it' : error;
}
