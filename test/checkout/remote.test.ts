import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, renameSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { execa } from 'execa';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { readPushRequest } from '../../services/tmux-runner/checkout/remote/packets.ts';
import { BRANCH, createWorld, read, write } from './world.ts';

const WORKFLOW = '.github/workflows/ci.yml';

/** A checkout whose git is sent to us, as in a sandbox. `run` gives the exit code and all that git said. */
async function served(asked = {}, before = () => {}) {
  const world = createWorld({ isConfined: false });
  before(world);
  const existing = await world.prepare(asked);
  const { path } = existing;
  const client = { mayPush: true };
  const server = createServer((request, response) => void checkouts.serve(owner, client.mayPush, request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const originUrl = `http://127.0.0.1:${server.address().port}/git/origin.git`;
  const checkouts = world.open({ isConfined: true, originUrl });
  const owner = checkouts.owner(world.request({ ...asked, existing }));
  const env = { ...world.env, ...(await checkouts.grantFor(owner)).env };
  async function run(...args) {
    const { exitCode, all } = await execa('git', args, { cwd: path, env, extendEnv: false, reject: false, all: true });
    return `${exitCode}: ${all}`;
  }
  const onRemote = (branch = BRANCH) =>
    world.git(world.remote.url, 'for-each-ref', '--format=%(objectname)', `refs/heads/${branch}`);
  /** A person's commit on top of a branch. */
  function addTo(branch, file, text) {
    const author = join(world.home, 'first-author');
    world.git(author, 'fetch', world.remote.url, branch);
    world.git(author, 'checkout', '--detach', 'FETCH_HEAD');
    const sha = world.commit(author, file, text);
    world.git(author, 'push', world.remote.url, `HEAD:refs/heads/${branch}`);
    return sha;
  }
  return { ...world, existing, path, client, originUrl, run, onRemote, addTo };
}

test('a plain fetch, push and pull work, also with much to send', async () => {
  const { run, path, commit, onRemote, addTo, git, root } = await served();
  const newer = addTo('trunk', 'newer.txt');
  for (const version of [0, 2]) expect(await run('-c', `protocol.version=${version}`, 'fetch')).toMatch(/^0/);
  expect(git(path, 'rev-parse', 'origin/trunk')).toBe(newer);
  const sha = commit(path, 'large.bin', randomBytes(3 * 2 ** 20));
  expect([await run('push'), onRemote()]).toEqual([expect.stringMatching(/^0/), sha]);
  addTo(BRANCH, 'suggestion.txt');
  expect([await run('pull'), read(path, 'suggestion.txt')]).toEqual([expect.stringMatching(/^0/), 'suggestion.txt']);
  await expect.poll(() => readdirSync(join(root, '.incoming'))).toEqual([]);
});

test('only its own branch of its own repository, and the refusal says so', async () => {
  const { run, path, commit, git, remote, client, originUrl, existing } = await served();
  const sha = commit(path, 'work.txt');
  const before = git(remote.url, 'for-each-ref');
  for (const ref of ['heads/trunk', 'heads/other', `heads/${BRANCH}/x`, 'tags/v1', 'pull/1/head', 'for/trunk']) {
    expect(await run('push', '--force', 'origin', `HEAD:refs/${ref}`)).toMatch(
      /^1: .*may push only the branch the-loop\/issue-1/s,
    );
  }
  expect(await run('push', 'origin', '--delete', 'trunk')).toContain('may push only');
  expect(await run('fetch', originUrl.replace('origin.git', 'other.git'))).toContain('only team/app can be reached');
  client.mayPush = false;
  expect(await run('push')).toContain('a setup or teardown command may not push');
  client.mayPush = true;
  expect(git(remote.url, 'for-each-ref')).toBe(before);
  expect(() => git(join(existing.mirror, '1.git'), 'cat-file', '-e', sha)).toThrow();
  await run('push');
  expect(await run('push', 'origin', '--delete', BRANCH)).toContain('cannot be deleted');
});

test.each([
  [{ branch: 'trunk', fromFork: true }, "a fork's pull request cannot be pushed to"],
  [{ branch: 'trunk', fromFork: false }, 'the default branch cannot be pushed to'],
])('the pull request %j may not push', async (pull, reason) => {
  const { run, path, commit } = await served({ pull }, ({ remote }) => remote.publish('refs/pull/1/head', 'fix.txt'));
  commit(path, 'work.txt');
  expect(await run('push', 'origin', 'HEAD:refs/heads/trunk')).toContain(reason);
  expect(await run('fetch', 'origin', 'pull/1/head')).toMatch(/^0/);
});

test("it may rewrite its own commits, and nobody else's", async () => {
  const { run, path, commit, git, onRemote, addTo, head, existing } = await served();
  commit(path, 'work.txt');
  await run('push');
  addTo('trunk', 'newer.txt');
  await run('pull', '--no-rebase', '--no-edit', 'origin', 'trunk');
  await run('push');
  git(path, 'reset', '--hard', 'HEAD~');
  git(path, 'commit', '--amend', '-m', 'Reworded');
  expect([await run('push', '--force-with-lease'), onRemote()]).toEqual([expect.stringMatching(/^0/), head(existing)]);

  const theirs = addTo(BRANCH, 'theirs.txt');
  commit(path, 'more.txt');
  expect(await run('push')).toMatch(/^1: .*rejected.*git pull/s);
  expect(await run('push', '--force')).toContain(`it would overwrite ${theirs.slice(0, 7)}`);
  await run('fetch');
  expect(await run('push', '--force-with-lease')).toContain('it would overwrite');
  expect(onRemote()).toBe(theirs);
  await run('pull', '--rebase');
  expect([await run('push'), onRemote()]).toEqual([expect.stringMatching(/^0/), head(existing)]);
});

test('a push that changes a workflow is refused, however it is made', async () => {
  const before = ({ home, git, commit, remote }) => {
    commit(join(home, 'first-author'), WORKFLOW, 'unsafe');
    commit(join(home, 'first-author'), WORKFLOW, 'mended');
    git(join(home, 'first-author'), 'push', remote.url, 'trunk');
  };
  const { run, path, commit, git, onRemote, addTo } = await served({}, before);
  const start = git(path, 'rev-parse', 'HEAD');
  const merged = (file) => {
    git(path, 'merge', '--no-ff', '--no-commit', git(path, 'commit-tree', '-p', 'HEAD', '-m', 'Side', 'HEAD^{tree}'));
    commit(path, file);
  };
  const files = [
    '.github/workflows/new.yml',
    '.gitea/workflows/a.yaml',
    '.GitHub/Workflows/a.yml',
    '.github/actions/a/action.yml',
  ];
  const ways = [
    ...[WORKFLOW, ...files].map((file) => () => commit(path, file)),
    () => git(path, 'mv', WORKFLOW, 'ci.yml') + commit(path, 'work.txt'),
    () => commit(path, WORKFLOW) + git(path, 'revert', '--no-edit', 'HEAD'),
    () => merged(WORKFLOW),
    () => git(path, 'reset', '--hard', 'HEAD~'),
    () => git(path, 'reset', '--hard', 'HEAD~') + commit(path, 'work.txt'),
    () =>
      git(path, 'reset', '--hard', git(path, 'commit-tree', '-p', 'HEAD', '-p', 'HEAD~', '-m', 'Old', 'HEAD~^{tree}')),
    () => git(path, 'reset', '--hard', git(path, 'commit-tree', '-m', 'Root', 'HEAD~^{tree}')),
  ];
  for (const [index, change] of ways.entries()) {
    change();
    expect(await run('push'), `way ${index}`).toMatch(/^1: .*secrets.*CI workflows may not be changed: .*\.ya?ml/s);
    git(path, 'reset', '--hard', start);
  }
  expect(onRemote()).toBe('');

  commit(path, '.github/ISSUE_TEMPLATE/bug.md');
  expect(await run('push')).toMatch(/^0/);
  for (const how of ['--no-rebase', '--rebase']) {
    addTo('trunk', WORKFLOW, `by a person, before ${how}`);
    await run('pull', how, '--no-edit', 'origin', 'trunk');
    expect(await run('push', '--force')).toMatch(/^0/);
  }
  addTo(BRANCH, '.gitea/workflows/theirs.yml');
  await run('pull');
  commit(path, 'work.txt');
  expect(await run('push')).toMatch(/^0/);
});

test("the remote's own refusal arrives with its reason, and one that is away fails a fetch", async () => {
  const { run, path, commit, remote } = await served();
  write(join(remote.url, 'hooks/pre-receive'), '#!/bin/sh\necho Sign your commits; seq 30; exit 1\n', 0o755);
  const config = join(remote.url, 'config');
  write(config, `${read(config)}\n[core]\nhooksPath = hooks\n`);
  commit(path, 'work.txt');
  expect(await run('push')).toMatch(/^1: .*Sign your commits.*the remote says: pre-receive hook declined/s);
  renameSync(remote.url, `${remote.url}.away`);
  expect(await run('fetch')).toMatch(/^128: .*the repository cannot be fetched/s);
});

test('what is no push gets a refusal', async () => {
  const { originUrl } = await served();
  const post = (path, body) => fetch(`${originUrl}/${path}`, { method: 'POST', body }).then(({ status }) => status);
  expect(await post('git-receive-pack', '0004zzzz')).toBe(400);
  expect(await post('git-upload-pack', Buffer.alloc(11 * 2 ** 20))).toBe(413);
  expect(await post('info/lfs/objects/batch', '{')).toBe(400);
  expect(await post('git-upload-archive', '0000')).toBe(404);

  const piece = fc.constantFrom(
    '0000',
    '0001',
    '0004',
    '0005',
    '005b',
    'ffff',
    '-001',
    'a'.repeat(40),
    ' ',
    '\0',
    'refs/',
  );
  const property = fc.property(fc.array(piece), (pieces) => {
    const bytes = Buffer.from(pieces.join(''));
    expect(readPushRequest(bytes)?.packStart ?? 0).toBeLessThanOrEqual(bytes.length);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
