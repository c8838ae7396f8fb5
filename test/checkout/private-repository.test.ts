import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createGit } from '../../services/tmux-runner/checkout/git.ts';
import { HAS_LFS } from '../support/git.ts';
import { createWorld, read, write } from './world.ts';

const TOKEN = 'made-up-token';

async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** Serves the world's repositories to whoever has `password`. */
async function servePrivately({ home, env }, password) {
  const offered = new Set();
  const address = await listen(async (request, response) => {
    const given = atob(request.headers.authorization?.split(' ')[1] ?? '').split(':')[1];
    if (given) offered.add(given);
    if (given !== password) return response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    const [path, query = ''] = request.url.split('?');
    const cgi = {
      ...{ GIT_PROJECT_ROOT: home, GIT_HTTP_EXPORT_ALL: '1', PATH_INFO: path, QUERY_STRING: query },
      ...{ REQUEST_METHOD: request.method, CONTENT_TYPE: request.headers['content-type'] },
    };
    const input = Buffer.concat(await request.toArray());
    const options = { env: { ...env, ...cgi }, extendEnv: false, input, encoding: 'buffer', stripFinalNewline: false };
    const output = Buffer.from((await execa('git', ['http-backend'], options)).stdout);
    const end = output.indexOf('\r\n\r\n');
    const headers = output.toString('latin1', 0, end).split('\r\n');
    response.writeHead(200, Object.fromEntries(headers.map((line) => line.split(': ')))).end(output.subarray(end + 4));
  });
  return { address, offered, cloneUrl: `http://${address}/first.git` };
}

function storeLogin({ home, git }, address, password) {
  git(home, 'config', '--global', 'credential.helper', 'store');
  write(join(home, '.git-credentials'), `http://maintainer:${password}@${address}\n`);
}

test('the token opens a private repository and is left nowhere', async () => {
  const world = createWorld();
  const { address, cloneUrl } = await servePrivately(world, TOKEN);
  storeLogin(world, address, 'expired');
  const checkouts = world.open({}, { token: async () => TOKEN, tokenHost: address });
  expect((await checkouts.prepare(world.request({ cloneUrl }))).outcome).toBe('created');
  const tip = world.remote.publish('refs/heads/trunk', 'new.txt');
  const sha = world.remote.publish('refs/pull/2/head', 'fork.txt');
  const pull = { fromFork: true };
  const { checkout } = await checkouts.prepare(world.request({ cloneUrl, slug: 'item-2', number: 2, pull }));
  expect([world.head(checkout), world.git(checkout.path, 'rev-parse', 'origin/trunk')]).toEqual([sha, tip]);
  expect(JSON.stringify(world.commands.map(({ argv }) => argv))).not.toContain(TOKEN);
  expect((await execa('grep', ['-rl', TOKEN, world.home], { reject: false })).exitCode).toBe(1);
});

test("the host's own login comes first", async () => {
  const world = createWorld();
  const { address, cloneUrl } = await servePrivately(world, 'own');
  storeLogin(world, address, 'own');
  const token = vi.fn(async () => TOKEN);
  const { checkout } = await world.open({}, { token, tokenHost: address }).prepare(world.request({ cloneUrl }));
  expect(read(checkout.path, 'first.txt')).toBe('first.txt');
  expect(token).not.toHaveBeenCalled();
});

test('a refused token fails without showing it, and nobody is prompted', async () => {
  const world = createWorld();
  const { address, cloneUrl, offered } = await servePrivately(world, 'other');
  write(join(world.home, 'askpass'), '#!/bin/sh\necho prompted\n', 0o755);
  world.git(world.home, 'config', '--global', 'core.askPass', join(world.home, 'askpass'));
  const checkouts = world.open({}, { token: async () => TOKEN, tokenHost: address });
  const { error } = await checkouts.prepare(world.request({ cloneUrl }));
  expect(error).toContain('Authentication failed');
  expect(error).not.toContain(TOKEN);
  expect([...offered]).toEqual([TOKEN]);
});

test('the token goes to no other host, also not after a redirect', async () => {
  const world = createWorld();
  const other = await servePrivately(world, TOKEN);
  const tokenHost = await listen((request, response) =>
    response.writeHead(302, { location: `http://${other.address}${request.url}` }).end(),
  );
  const checkouts = world.open({}, { token: async () => TOKEN, tokenHost });
  for (const cloneUrl of [other.cloneUrl, `http://${tokenHost}/first.git`]) {
    expect((await checkouts.prepare(world.request({ cloneUrl }))).error).toContain('terminal prompts disabled');
  }
  expect([...other.offered]).toEqual([]);
});

test('a remote that never answers times out', async () => {
  const world = createWorld({ timeoutMs: 1000 });
  const cloneUrl = `http://${await listen(() => {})}/first.git`;
  expect((await world.checkouts.prepare(world.request({ cloneUrl }))).error).toBe('git clone timed out after 1 s');
});

test.runIf(HAS_LFS)("a sandbox is shown the mirror's objects, and no log of Git LFS", async () => {
  const world = createWorld();
  const { address, cloneUrl } = await servePrivately(world, TOKEN);
  const checkouts = world.open({}, { token: async () => TOKEN, tokenHost: address });
  const { checkout: existing } = await checkouts.prepare(world.request({ cloneUrl }));
  const login = { url: cloneUrl, tokenHost: address, token: async () => TOKEN };
  const gitDir = join(existing.mirror, '1.git');
  const git = createGit(checkouts.machine, 'git', 60_000);
  await expect(git.online({ gitDir }, ['lfs', 'logs', 'boomtown'], login)).rejects.toThrow('logged to');
  expect((await execa('grep', ['-rl', TOKEN, world.home], { reject: false })).stdout).toBe('');
  const { reads } = await checkouts.grantFor(checkouts.owner(world.request({ existing })));
  expect(reads).toEqual([join(gitDir, 'objects'), join(gitDir, 'lfs/objects')]);
});
