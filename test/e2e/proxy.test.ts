import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { createStack, LABEL } from '../support/stack.ts';
import { until } from '../support/until.ts';

// No name under .invalid resolves, so only the proxy can reach these.
const stack = await createStack({
  config: {
    integrations: {
      github: { api: { baseUrl: 'https://api.github.invalid' } },
      gitea: { baseUrl: 'http://gitea.invalid' },
    },
    notifications: { webhook: { url: 'http://chat.invalid/hook' }, events: { 'work-item-spawned': true } },
    polling: { sources: [{ repos: ['acme/shop'] }] },
  },
});
const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(stack.dir, name));
const names = ['-subj', '/CN=api.github.invalid', '-addext', 'subjectAltName=DNS:api.github.invalid'];
await execa('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...names]);

const front = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (incoming, response) => {
  const { url, method, headers } = incoming;
  const onward = request(stack.github.url + url, { method, headers }, (answer) =>
    answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
  );
  incoming.pipe(onward.on('error', () => response.destroy()));
});
const asked = [];
const proxy = createServer(({ url }, response) => asked.push(url) && response.end('{"version":"1.25.5"}'));
proxy.on('connect', ({ url, headers }, socket) => {
  asked.push(url);
  socket.on('error', () => {});
  if (headers['proxy-authorization'] !== `Basic ${btoa('loop:hunter2')}`) return socket.end('HTTP/1.1 407 No\r\n\r\n');
  socket.write('HTTP/1.1 200 OK\r\n\r\n');
  socket.pipe(connect(front.address().port, '127.0.0.1').on('error', () => socket.destroy())).pipe(socket);
});
for (const server of [front, proxy]) await once(server.listen(0, '127.0.0.1'), 'listening');
afterAll(async () => {
  await stack.close();
  for (const server of [front, proxy]) server.close().closeAllConnections();
});
const address = `127.0.0.1:${proxy.address().port}`;
// A name in either case, an address with no scheme, and an empty variable beside a set one.
const env = {
  HTTPS_PROXY: `loop:hunter2@${address}`,
  https_proxy: '',
  http_proxy: `http://${address}`,
  NODE_EXTRA_CA_CERTS: cert,
};

test('the services and doctor reach every host through the proxy', async () => {
  expect(await stack.cli(['start'], { env })).toMatchObject({ exitCode: 0 });
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  await issue.comment('the-loop start');
  await until(
    'the announcement and the alert',
    () => issue.posted().length > 0 && asked.includes('http://chat.invalid/hook'),
  );
  const { stdout } = await stack.cli(['doctor'], { env: { ...env, GIT_ALLOW_PROTOCOL: 'file' } });
  expect(stdout).toMatch(/ok +token +https:\/\/api.github.invalid knows it/);
  expect(stdout).toMatch(/ok +gitea +http:\/\/gitea.invalid runs/);
  await stack.cli(['stop']);
});

test.each([
  [{ HTTPS_PROXY: `loop:wrong@${address}` }, /Proxy response \(407\)/],
  [{ HTTPS_PROXY: 'ftp://loop:hunter2@proxy.invalid' }, /HTTPS_PROXY is not the address of a proxy/],
])('with %j the cause is named, and the password is not', async (changed, cause) => {
  const { stderr } = await stack.cli(['poll', '--once'], { env: { ...env, ...changed } });
  expect(stderr).toMatch(cause);
  expect(stderr).not.toMatch(/hunter2|wrong/);
});

test('a host in NO_PROXY is reached directly', async () => {
  stack.configure({ integrations: { github: { api: { baseUrl: stack.github.url } } } });
  asked.length = 0;
  const { exitCode } = await stack.cli(['poll', '--once'], { env: { ...env, NO_PROXY: '.example.com, 127.0.0.1' } });
  expect([exitCode, asked]).toEqual([0, []]);
});
