import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { resolvePaths } from '../../libs/config/paths.ts';
import { configSchema } from '../../libs/config/schema.ts';
import { localMachine } from '../../libs/machine/machine.ts';
import { confinedMachine, policyFor } from '../../libs/sandbox/policy.ts';
import { sandboxFor } from '../../libs/sandbox/sandbox.ts';
import { createCheckouts } from '../../services/tmux-runner/checkout/checkouts.ts';
import { listSetAside } from '../../services/tmux-runner/checkout/set-aside.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';

const access = {
  token: async () => undefined,
  tokenHost: 'forge.invalid',
  pullRef: (n) => `refs/pull/${n}/head`,
};

export const BRANCH = 'the-loop/issue-1';

export const strategies = ['worktree', 'clone'];

export const shell = (script, timeoutSeconds = 30) => ({ command: 'sh', args: ['-c', script], timeoutSeconds });

export const read = (...path) => readFileSync(join(...path), 'utf8').trim();

export function write(path, text, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode });
}

/** The checkouts of a machine whose operator has `env`, with real sandboxes. Each method takes a request. */
function openCheckouts(env, settings, { login = {}, commands = [] } = {}) {
  const { isConfined = CAN_CONFINE, gitBinary, root, originUrl = 'http://127.0.0.1:1/git/origin.git' } = settings;
  const machine = {
    run(command) {
      commands.push(command);
      return localMachine(env).run(command);
    },
  };
  const written = { routing: { sandbox: { enabled: isConfined }, workspace: { root, gitBinary } } };
  const config = resolvePaths(configSchema.parse(written), join(env.HOME, '.the-loop/cli-config.yaml'), env.HOME);
  const sandbox = sandboxFor(config, undefined, env)(config.routing);
  const machineIn = (cwd, ...grants) => confinedMachine(machine, sandbox, policyFor(config.routing, cwd, ...grants));
  const home = join(env.HOME, 'agent-home');
  mkdirSync(home, { recursive: true });
  const asAgent = (cwd, grant, use) => use(machineIn(cwd, grant, { home, env: { HOME: home } }));
  const owner = (request) => ({ request, confinement: { isEnabled: isConfined, originUrl, machineIn, asAgent } });
  const checkouts = createCheckouts(machine, settings, () => ({ ...access, ...login }));
  return { ...checkouts, owner, machine, prepare: (request) => checkouts.prepare(owner(request)) };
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
    ...{ setup: [], teardown: [], setAsideDays: 14, setAsideDiskPercent: 10, ...overrides },
  };
  const commands = [];
  const open = (changes = {}, login = {}) => openCheckouts(env, { ...settings, ...changes }, { login, commands });
  const checkouts = open();
  const request = (changes = {}) => ({
    ...{
      provider: 'forge',
      ref: 'github:team/app#1',
      number: 1,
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
    expect(result).toEqual({ outcome, checkout: expect.anything(), problems: [] });
    return result.checkout;
  }
  const remove = (existing, force = false, changes = {}) =>
    checkouts.remove(checkouts.owner(request({ existing, ...changes })), existing.path, { force });
  const unsavedWork = (existing, from = checkouts) =>
    from.unsavedWork(from.owner(request({ existing })), existing.path);
  const workspace = { root, configuredRoot: root, machine: checkouts.machine };
  const setAside = () => listSetAside(workspace);
  const head = (checkout) => git(checkout.path, 'rev-parse', 'HEAD');

  return {
    ...{ home, root, env, settings, remote, commands, checkouts },
    ...{ git, commit, head, createRemote, open, request, prepare, remove, unsavedWork, workspace, setAside },
  };
}
