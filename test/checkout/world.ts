import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { localMachine } from '../../libs/machine/machine.ts';
import { createCheckouts } from '../../services/tmux-runner/checkout/checkouts.ts';

const access = {
  token: async () => undefined,
  tokenHost: 'forge.invalid',
  pullRef: (n) => `refs/pull/${n}/head`,
};

export const strategies = ['worktree', 'clone'];

export const shell = (script, timeoutSeconds = 30) => ({ command: 'sh', args: ['-c', script], timeoutSeconds });

export const read = (...path) => readFileSync(join(...path), 'utf8').trim();

export function write(path, text, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode });
}

/** A private home directory with a bare repository, whose default branch is `trunk`, and a workspace root. */
export function createWorld(overrides = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'loop-checkout-')));
  onTestFinished(() => rmSync(home, { recursive: true, force: true, maxRetries: 3 }));
  const env = { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: '1' };
  write(join(home, '.gitconfig'), '[user]\nname = maintainer\nemail = maintainer@example.invalid\n');
  const git = (cwd, ...args) => execFileSync('git', args, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();

  function commit(cwd, file, text = file) {
    write(join(cwd, file), text);
    git(cwd, 'add', file);
    git(cwd, 'commit', '-m', `Write ${file}`);
    return git(cwd, 'rev-parse', 'HEAD');
  }

  function createRemote(name) {
    const url = join(home, `${name}.git`);
    const author = join(home, `${name}-author`);
    git(home, 'init', '--bare', '-b', 'trunk', url);
    git(home, 'init', '-b', 'trunk', author);
    /** Adds a commit on top of `trunk` at `ref`. */
    function publish(ref, file) {
      const sha = commit(author, file);
      git(author, 'push', '--force', url, `HEAD:${ref}`);
      if (ref !== 'refs/heads/trunk') git(author, 'reset', '--hard', 'HEAD~');
      return sha;
    }
    publish('refs/heads/trunk', `${name}.txt`);
    return { url, publish };
  }

  const remote = createRemote('first');
  const root = join(home, 'workspace');
  const settings = {
    ...{ root, strategy: 'worktree', cloneProtocol: 'https', gitBinary: 'git', timeoutMs: 60_000 },
    ...{ setup: [], teardown: [], ...overrides },
  };
  const commands = [];
  const machine = {
    run(command) {
      commands.push(command);
      return localMachine(env).run(command);
    },
  };
  const open = (changes = {}, login = {}) =>
    createCheckouts(machine, { ...settings, ...changes }, () => ({ ...access, ...login }));
  const checkouts = open();
  const request = (changes = {}) => ({
    ...{
      provider: 'forge',
      ref: 'github:team/app#1',
      slug: 'item-1',
      host: 'forge.invalid',
      owner: 'team',
      repo: 'app',
      repoId: '1',
    },
    ...{ cloneUrl: remote.url, ...changes },
  });

  async function prepare(changes = {}, outcome = 'created') {
    const result = await checkouts.prepare(request(changes));
    expect(result).toEqual({ outcome, checkout: expect.anything() });
    return result.checkout;
  }
  const remove = (checkout, force = false) => checkouts.remove(checkout, { ref: 'github:team/app#1', force });
  const head = (checkout) => git(checkout.path, 'rev-parse', 'HEAD');

  return {
    ...{ home, root, env, settings, remote, commands, checkouts },
    ...{ git, commit, head, createRemote, open, request, prepare, remove },
  };
}
