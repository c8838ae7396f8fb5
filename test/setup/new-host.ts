import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { execa } from 'execa';
import { expect, onTestFinished } from 'vitest';
import { parseDocument } from 'yaml';
import { findProgram } from '../../libs/machine/programs.ts';
import { createOrigin } from '../support/git.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { createStack } from '../support/stack.ts';

const TOOLS = [
  'git',
  'tmux',
  'sh',
  'env',
  'ps',
  'cat',
  'redis-server',
  'valkey-server',
  'bwrap',
  'socat',
  'setsid',
  'sleep',
];

/** A host with no config and no exported secret. Its PATH has no real agent, and a `gh` that is signed in. */
export async function newHost({ agents = ['claude'] } = {}) {
  const stack = await createStack();
  const [bin, clone] = ['bin', 'clone'].map((name) => join(stack.dir, name));
  mkdirSync(bin);
  for (const tool of TOOLS) {
    const path = findProgram(tool);
    if (path) symlinkSync(path, join(bin, tool));
  }
  const install = (name: string, script = '') =>
    writeFileSync(join(bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  for (const agent of agents) install(agent);
  install('gh', `test "$1 $2" = 'auth token' && echo ${stack.github.token}`);

  const origin = await createOrigin(stack.dir);
  const repo = stack.github.createRepo('acme/site', { cloneUrl: origin });
  await execa('git', ['init', clone]);
  await execa('git', ['remote', 'add', 'origin', 'git@github.com:acme/site.git'], { cwd: clone });
  const api = await withLabels(stack.github.url);
  const env = {
    PATH: bin,
    TMUX_TMPDIR: stack.dir,
    THE_LOOP_REDIS_URL: stack.redis?.url,
    THE_LOOP_CLI_CONFIG: undefined,
    THE_LOOP_GH_WEBHOOK_SECRET: undefined,
    THE_LOOP_ADMIN_TOKEN: undefined,
    GH_TOKEN: undefined,
  };
  const cli = (args: string[], options: Record<string, unknown> & { env?: object } = {}) =>
    stack.cli(args, { cwd: clone, ...options, env: { ...env, ...options.env } });
  onTestFinished(async () => {
    await cli(['stop']);
    api.close();
    await stack.close();
  });

  const flags = ['--api-url', api.url, '--port', new URL(stack.adminUrl).port];
  const root = join(stack.home, '.the-loop');
  const configFile = join(root, 'cli-config.yaml');
  function turnSandboxOff() {
    const config = parseDocument(readFileSync(configFile, 'utf8'));
    config.setIn(['routing', 'sandbox', 'enabled'], false);
    writeFileSync(configFile, String(config));
  }
  return {
    ...{ stack, bin, clone, origin, repo, env, flags, root, install, cli, labels: api.labels },
    ...{ configFile, turnSandboxOff },
    async init(args: string[] = [], options = {}) {
      const result = await cli(['init', ...flags, ...args], options);
      if (!CAN_CONFINE && result.exitCode === 0 && existsSync(configFile)) turnSandboxOff();
      return result;
    },
  };
}

export async function doctor(host: Awaited<ReturnType<typeof newHost>>, env = {}) {
  const { stdout, exitCode } = await host.cli(['doctor', '--format', 'json'], { env });
  const checks: Record<string, string>[] = JSON.parse(stdout).checks;
  const withStatus = (wanted: string) =>
    checks.filter(({ status }) => status === wanted).map(({ check, detail, fix }) => `${check}: ${detail}; ${fix}`);
  return { exitCode, checks, failures: withStatus('failed'), warnings: withStatus('warning') };
}

export const matching = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

/** Keeps the labels of a repository, and passes every other request on to the GitHub stand-in. */
async function withLabels(upstream: string) {
  const labels: string[] = [];
  const server = createServer(async (incoming, response) => {
    const { url = '', method, headers } = incoming;
    const match = /^\/repos\/[^/]+\/[^/]+\/labels(?:\/(.+))?$/.exec(url);
    if (!match) {
      const onward = request(upstream + url, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode ?? 500, answer.headers)),
      );
      incoming.pipe(onward.on('error', () => response.destroy()));
      return;
    }
    const name = match[1] ? decodeURIComponent(match[1]) : ((await json(incoming)) as { name: string }).name;
    if (method === 'POST') labels.push(name);
    const status = method === 'POST' ? 201 : labels.includes(name) ? 200 : 404;
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ name }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { labels, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => server.close() };
}
