import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { findProgram } from '../../libs/machine/programs.ts';
import { createOrigin } from '../support/git.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { createStack, LABEL } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { startMockModel } from './support/mock-model.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** `nobody`, when the tests run as root. */
const ORDINARY = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : {};
const KEY = 'made-up-key-that-stays-outside';

function put(path: string, text: string) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, text);
}

/** An npm registry with one package, `adder`. */
async function startRegistry(dir: string) {
  const manifest = { name: 'adder', version: '1.0.0' };
  put(join(dir, 'package/package.json'), JSON.stringify(manifest));
  put(join(dir, 'package/index.js'), 'module.exports = (a, b) => a + b;');
  await execa('tar', ['-czf', 'adder.tgz', 'package'], { cwd: dir });
  const tarball = fs.readFileSync(join(dir, 'adder.tgz'));
  const server = createServer(({ url, headers }, response) => {
    const dist = {
      tarball: `http://${headers.host}/adder/-/adder-1.0.0.tgz`,
      shasum: createHash('sha1').update(tarball).digest('hex'),
    };
    const listing = { name: 'adder', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': { ...manifest, dist } } };
    if (url === '/adder') response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(listing));
    else if (url?.endsWith('.tgz')) response.end(tarball);
    else response.writeHead(404).end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** As nvm does. Returns the folder for the PATH. */
function installNode(home: string, harness: string) {
  const prefix = join(home, '.nvm/versions/node', process.version);
  const bin = join(prefix, 'bin');
  fs.cpSync(process.execPath, join(bin, 'node'));
  const npm = join(fs.realpathSync(findProgram('npm')), '../..');
  fs.cpSync(npm, join(prefix, 'lib/node_modules/npm'), { recursive: true, dereference: true });
  fs.symlinkSync('../lib/node_modules/npm/bin/npm-cli.js', join(bin, 'npm'));
  fs.symlinkSync(`../lib/node_modules/agents/node_modules/.bin/${harness}`, join(bin, harness));
  return bin;
}

/** Beside npm, since that user may be unable to read this repository. Returns the path of our command. */
async function installPrograms(bin: string) {
  const modules = join(bin, '../lib/node_modules');
  fs.mkdirSync(join(modules, 'the-loop'));
  const parts = ['dist', 'package.json', 'node_modules'].map((name) => [name, join('the-loop', name)]);
  for (const [from, to] of [...parts, ['.cache/agents', 'agents']]) {
    // Hard links are quick, but only within one file system.
    const copy = 'cp -al "$0" "$1" 2>/dev/null || { rm -rf "$1"; cp -a "$0" "$1"; }';
    await execa('sh', ['-c', copy, fs.realpathSync(join(ROOT, from)), join(modules, to)]);
  }
  return join(modules, 'the-loop/dist/the-loop.js');
}

function argumentsOfAll(): string {
  const read = (pid: string) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8');
    } catch {
      return '';
    }
  };
  return fs.readdirSync('/proc').map(read).join('\n');
}

test.skipIf(!CAN_CONFINE).each(['claude', 'codex'])(
  'on the config that init writes, %s installs a dependency, runs the tests, commits and pushes',
  async (harness) => {
    const [stack, model] = await Promise.all([createStack(), startMockModel()]);
    const { dir, home } = stack;
    model.key = KEY;
    const registry = await startRegistry(join(dir, 'registry'));
    const bin = installNode(home, harness);
    put(join(home, '.npmrc'), `registry=http://${registry}/\n//elsewhere.test/:_authToken=made-up-token\n`);
    const signedIn = {
      claude: {
        '.claude/settings.json': JSON.stringify({ env: { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: KEY } }),
        '.claude/CLAUDE.md': 'The operator likes short names.',
        '.claude/skills/tidy-shelf/SKILL.md': '---\nname: tidy-shelf\ndescription: Tidies a shelf\n---\nTidy.',
      },
      codex: {
        '.codex/config.toml': `model = "mock"\nopenai_base_url = "${model.url}/v1"\n`,
        '.codex/auth.json': JSON.stringify({ auth_mode: 'apikey', OPENAI_API_KEY: KEY }),
        '.codex/AGENTS.md': 'The operator likes short names.',
        '.codex/skills/tidy-shelf/SKILL.md': '---\nname: tidy-shelf\ndescription: Tidies a shelf\n---\nTidy.',
      },
    }[harness];
    for (const [name, text] of Object.entries(signedIn)) put(join(home, name), text);
    const files = {
      '.gitignore': 'node_modules\n',
      'package.json': JSON.stringify({ name: 'site', scripts: { test: 'node test.js' } }),
      'test.js':
        "require('node:assert').equal(require('adder')(1, 2), 3); console.log('passed with', process.execPath);",
    };
    const origin = await createOrigin(dir, { files });
    const repo = stack.github.createRepo('acme/site', { cloneUrl: origin });
    if (ORDINARY.uid) await execa('chown', ['-hR', `${ORDINARY.uid}:${ORDINARY.gid}`, dir]);
    // After that, which would also change the owner of what is linked.
    const program = await installPrograms(bin);

    const programs = ['git', 'tmux', 'bwrap', 'socat', 'redis-server'].flatMap((name) => findProgram(name) ?? []);
    const PATH = [...new Set([bin, '/usr/bin', '/bin', ...programs.map(dirname)])].join(':');
    // Whatever would leave the machine goes to the mock.
    const outward = { HTTP_PROXY: model.url, HTTPS_PROXY: model.url, NO_PROXY: '127.0.0.1' };
    const env = {
      PATH,
      HOME: home,
      SHELL: '/bin/bash',
      LANG: 'C.UTF-8',
      GH_TOKEN: stack.github.token,
      TMUX_TMPDIR: dir,
    };
    const asUser = execa({ ...ORDINARY, cwd: home, env: { ...env, ...outward }, extendEnv: false, stdin: 'ignore' });
    const cli = (...args: string[]) => asUser(join(bin, 'node'), [program, ...args]);
    const sessions = async () => JSON.parse((await cli('sessions', 'list', '--format', 'json')).stdout);
    onTestFinished(async () => {
      await cli('stop').catch(() => {});
      const { stdout } = await execa('find', [dir, '-type', 's', '-path', '*tmux*']);
      for (const socket of stdout.split('\n').filter(Boolean))
        await asUser('tmux', ['-S', socket, 'kill-server']).catch(() => {});
      await stack.close().finally(model.close);
    });

    const flags = ['--api-url', stack.github.url, '--port', new URL(stack.adminUrl).port, '--no-create-label'];
    await cli('init', '--repository', 'acme/site', '--user', 'maintainer', ...flags);
    const { routing } = parse(fs.readFileSync(join(home, '.the-loop/cli-config.yaml'), 'utf8'));
    expect(routing).toMatchObject({
      defaultHarness: harness,
      sandbox: { allowHosts: expect.arrayContaining([registry]) },
    });

    const work =
      'npm install adder && npm test && git add -A && git commit -m Add && git push && the-loop comment Pushed';
    const words = `private words of ${dir}`;
    const issue = repo.openIssue({ labels: [LABEL], body: `${words} \`MOCK-RUN[${work}]\`` });
    await issue.comment('the-loop start');
    await cli('start');
    await until('the result of its command', () => model.requests.length > 1, 120_000).catch(async (error) => {
      throw new Error(`${error.message}\n${JSON.stringify(await sessions())}`);
    });
    await until('its comment', () => issue.posted().some(({ body }) => body.includes('Pushed'))).catch(() => {
      throw new Error(model.requests.at(-1).news);
    });

    const git = async (...args: string[]) => (await asUser('git', ['-C', origin, ...args])).stdout;
    const [branch, ...others] = (await git('branch', '--format=%(refname:short)'))
      .split('\n')
      .filter((name) => name !== 'trunk');
    expect(others).toEqual([]);
    expect(JSON.parse(await git('show', `${branch}:package.json`)).dependencies).toEqual({ adder: '^1.0.0' });
    const { history } = model.requests.at(-1);
    for (const text of [`passed with ${bin}/node`, 'likes short names', 'tidy-shelf']) expect(history).toContain(text);
    expect(argumentsOfAll()).not.toContain(words);
    const homes = join(home, '.the-loop/agents/.homes');
    expect(await execa('grep', ['-Rl', 'made-up-', homes], { reject: false })).toMatchObject({ stdout: '' });
    await until('it to be idle', async () => (await sessions())[0].state === 'idle');
    expect(issue.posted().filter(({ body }) => body.includes('The agent asks'))).toEqual([]);
  },
);
