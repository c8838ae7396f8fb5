import { join } from 'node:path';
import { originAt, tokenLogin, trusting } from '../../../libs/machine/git-login.ts';
import type { CommandResult, Machine } from '../../../libs/machine/machine.ts';
import { describeFailure } from '../../../libs/machine/machine.ts';

/** A directory with a `.git` in it, or a bare git directory. Git never searches upwards from either. */
export type Repository = string | { gitDir: string };

interface Options {
  env?: Record<string, string>;
  /** Files for standard input and output, since a machine carries only text. */
  input?: string;
  output?: string;
  settings?: string[];
}

export interface Git {
  /** The output. Throws unless git succeeds. */
  run(repository: Repository | undefined, args: string[], options?: Options): Promise<string>;
  /** The output, or undefined when git says no. Throws when git gives no answer. */
  ask(repository: Repository, args: string[]): Promise<string | undefined>;
  /** Like `run`, for a command that may need a login at the remote. */
  online(repository: Repository | undefined, args: string[], remote: Login, options?: Options): Promise<string>;
}

export class GitError extends Error {
  constructor(
    message: string,
    /** All that git printed, without the token. */
    readonly said: string,
  ) {
    super(message);
  }
}

export interface Login {
  url: string;
  /** The only host, with its port if it has one, that the token may be sent to. */
  tokenHost: string;
  caFile?: string;
  token(): Promise<string | undefined>;
}

// A setup command may point core.hooksPath into the checkout, where anyone's pull request can put a script.
const GUARDS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'protocol.ext.allow=never'];

export const UNATTENDED = {
  GIT_TERMINAL_PROMPT: '0',
  GIT_ASKPASS: '',
  GCM_INTERACTIVE: 'never',
  // Sends ssh's questions to a program that declines, and leaves the operator's own ssh command in place.
  SSH_ASKPASS: 'false',
  SSH_ASKPASS_REQUIRE: 'force',
  GIT_OPTIONAL_LOCKS: '0',
  LC_ALL: 'C',
};

const REDIRECT = 'input=$1 output=$2; shift 2; exec "$@" <"$input" >"$output"';

/** How `push --porcelain` shows a ref that the remote has turned down. */
export const REJECTED_REF = /^!\t[^\t]*\t(.*)$/m;

export function createGit(machine: Machine, binary: string, timeoutMs: number): Git {
  function start(
    repository: Repository | undefined,
    args: string[],
    { env, input, output, settings = [] }: Options = {},
    login?: { origin: string; secret: string },
  ): Promise<CommandResult> {
    const helper = login && tokenLogin(login.origin, login.secret);
    const argv = [...gitCommand(binary, repository, [...settings, ...(helper?.settings ?? [])]), ...args] as const;
    return machine.run({
      argv: input || output ? ['sh', '-c', REDIRECT, 'sh', input ?? '/dev/null', output ?? '/dev/null', ...argv] : argv,
      env: { ...UNATTENDED, ...env, ...helper?.env },
      timeoutMs,
    });
  }

  function outputOf(args: string[], result: CommandResult, secret?: string): string {
    if (result.outcome === 'exited' && result.code === 0) return result.stdout.trimEnd();
    const message = describeFailure(`git ${args[0]}`, result, { timeoutMs, secret });
    const said = result.outcome === 'exited' ? `${result.stderr}\n${result.stdout}` : message;
    throw new GitError(message, secret ? said.replaceAll(secret, '***') : said);
  }

  return {
    run: async (repository, args, options) => outputOf(args, await start(repository, args, options)),
    async ask(repository, args) {
      const result = await start(repository, args);
      // Git says no with 1 or 128. Anything else is a crash or a shell's "not found".
      return result.outcome === 'exited' && [1, 128].includes(result.code) ? undefined : outputOf(args, result);
    },
    async online(repository, args, remote, given) {
      const { url, tokenHost, token } = remote;
      const options = { ...given, settings: [...(given?.settings ?? []), ...trusting(remote)] };
      const result = await start(repository, args, options);
      // A remote that turns a ref down has accepted the login.
      const refused = result.outcome === 'exited' && result.code !== 0 && !REJECTED_REF.test(result.stdout);
      const origin = refused ? originAt(tokenHost, url) : undefined;
      const secret = origin && (await token());
      if (!origin || !secret) return outputOf(args, result);
      return outputOf(args, await start(repository, args, options, { origin, secret }), secret);
    },
  };
}

/** Up to the subcommand. */
export function gitCommand(
  binary: string,
  repository: Repository | undefined,
  settings: string[] = [],
): [string, ...string[]] {
  return [binary, ...[...GUARDS, ...settings].flatMap((setting) => ['-c', setting]), ...selecting(repository)];
}

function selecting(repository: Repository | undefined): string[] {
  if (repository === undefined) return [];
  if (typeof repository !== 'string') return [`--git-dir=${repository.gitDir}`];
  return ['-C', repository, `--git-dir=${join(repository, '.git')}`, `--work-tree=${repository}`];
}

export function currentBranch(git: Git, repository: Repository): Promise<string | undefined> {
  return git.ask(repository, ['symbolic-ref', '--quiet', 'HEAD']).then((ref) => ref?.replace(/^refs\/heads\//, ''));
}

export function commitOf(git: Git, repository: Repository, ref: string): Promise<string | undefined> {
  return git.ask(repository, ['rev-parse', '--quiet', '--verify', `${ref}^{commit}`]);
}

export async function isAncestor(git: Git, repository: Repository, older: string, newer: string): Promise<boolean> {
  return (await git.ask(repository, ['merge-base', '--is-ancestor', older, newer])) !== undefined;
}

export function linesOf(output: string): string[] {
  return output.split('\n').filter(Boolean);
}

/** Spares a write of what a config's text already says. False where only git could tell. */
export function namesOrigin(config: string | undefined, url: string): boolean {
  return `${config}\n`.includes(`\n[remote "origin"]\n\turl = ${url}\n`);
}

/** As `Promise.all`, but a failure waits for the rest, so that no git is left writing. The first in order is thrown. */
export async function together<Works extends unknown[]>(
  ...works: Works
): Promise<{ [At in keyof Works]: Awaited<Works[At]> }> {
  await Promise.allSettled(works);
  return Promise.all(works);
}
