import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { isSignIn, signInValue } from '../../services/admin/authenticate.ts';
import { type Stack, startStack } from '../support/stack.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack({ env: { THE_LOOP_ADMIN_TOKEN: undefined } });
});
afterAll(() => stack.close());

const tokenFile = () => join(stack.stateRoot, 'run', 'admin-token');
const token = () => readFileSync(tokenFile(), 'utf8').trim();
const call = (path, headers = {}, options = {}) =>
  fetch(stack.adminUrl + path, { headers, redirect: 'manual', ...options });
const submit = (fields, origin = stack.adminUrl) =>
  call('/sign-in', { origin }, { method: 'POST', body: new URLSearchParams(fields) });
const signIn = async () => (await submit({ token: token() })).headers.get('set-cookie').split(';')[0];

test.each([
  '/',
  '/assets/main.js',
  '/queues',
  '/queues/api/queues',
  '/queues/static/images/logo.svg',
  '/api/v1/sessions',
])('%s needs the token or a sign-in', async (path) => {
  expect((await call(path)).status).toBe(401);
  expect((await call(path, { authorization: 'Bearer wrong' })).status).toBe(401);
  expect((await call(path, { authorization: `Bearer ${token()}` })).status).toBe(200);
  expect((await call(path, { cookie: await signIn() })).status).toBe(200);
});

test('a browser gets the form, and a script gets the reason', async () => {
  const form = await call('/queues', { accept: 'text/html' });
  expect(form.status).toBe(401);
  expect(await form.text()).toContain('name="next" type="hidden" value="/queues"');
  expect((await (await call('/queues')).json()).detail).toContain('Bearer');
});

test.runIf(process.platform === 'linux' && process.getuid() === 0)(
  "a cookie that reached another Unix user's web server does not work for that user",
  async () => {
    const script =
      'fetch(process.argv[1], { headers: { cookie: process.argv[2] } }).then(({ status }) => console.log(status))';
    const args = [`${stack.adminUrl}/api/v1/sessions`, await signIn()];
    const statusAs = async (uid) =>
      (await execa(process.execPath, ['-e', `process.setuid(${uid}); ${script}`, ...args])).stdout;
    expect(await Promise.all([statusAs(0), statusAs(65_534)])).toEqual(['200', '401']);
  },
);

test('a wrong token sets no cookie, and what was sent comes back as text', async () => {
  const answer = await submit({ token: 'wrong', next: '/"><b>' });
  expect([answer.status, answer.headers.get('set-cookie')]).toEqual([401, null]);
  const page = await answer.text();
  expect(page).toContain('not the admin token');
  expect(page).not.toContain('<b>');
});

test('the cookie is hidden from scripts and does not hold the token', async () => {
  const cookie = (await submit({ token: token() })).headers.get('set-cookie');
  expect(cookie).toMatch(/HttpOnly; SameSite=Lax/);
  expect(cookie).not.toContain(token());
});

test('a sign-in leads only to a page of ours', async () => {
  const destination = async (next) => (await submit({ token: token(), next })).headers.get('location');
  expect(await destination('/?ref=a%2315')).toBe('/?ref=a%2315');
  for (const next of ['//example.test', '/\\example.test', '/\t/example.test', 'https://example.test', ''])
    expect(await destination(next)).toBe('/');
});

test("a signed-in browser changes nothing at another page's request", async () => {
  const cookie = await signIn();
  const resumeAll = (headers) => call('/queues/api/queues/resume', { cookie, ...headers }, { method: 'PUT' });
  const reset = (headers) =>
    call(
      '/api/v1/sessions/reset',
      { cookie, 'content-type': 'application/json', ...headers },
      { method: 'POST', body: '{"all":true}' },
    );
  const foreign = [
    {},
    { origin: 'null' },
    { origin: 'http://127.0.0.1:1' },
    { 'sec-fetch-site': 'same-site' },
    { 'sec-fetch-site': 'cross-site', origin: stack.adminUrl },
  ];
  for (const headers of foreign)
    expect([(await resumeAll(headers)).status, (await reset(headers)).status]).toEqual([403, 403]);
  for (const headers of [{ origin: stack.adminUrl }, { 'sec-fetch-site': 'same-origin' }])
    expect((await resumeAll(headers)).status).toBe(200);
  expect((await submit({ token: token() }, 'http://127.0.0.1:1')).status).toBe(403);
});

test('a cookie runs out, and cannot be altered', () => {
  const day = 86_400_000;
  const now = Date.now();
  const value = signInValue('token');
  expect(isSignIn(value, 'token', now + 29 * day)).toBe(true);
  expect(isSignIn(value, 'token', Date.now() + 30 * day)).toBe(false);
  fc.assert(
    fc.property(fc.nat(value.length - 1), fc.string({ minLength: 1, maxLength: 1 }), (at, character) => {
      const altered = value.slice(0, at) + character + value.slice(at + 1);
      expect(isSignIn(altered, 'token', now)).toBe(altered === value);
    }),
    { seed: 1 },
  );
});

test('the cookie is for one port, is Secure behind TLS, and goes at sign-out', async () => {
  const [name, value] = (await signIn()).split('=');
  expect(name).toBe(`the-loop-${new URL(stack.adminUrl).port}`);
  expect((await call('/', { cookie: `the-loop-1=${value}` })).status).toBe(401);
  expect((await call('/', { cookie: `other=%; ${name}=${value}` })).status).toBe(200);
  const cookieFrom = async (origin) => (await submit({ token: token() }, origin)).headers.get('set-cookie');
  expect(await cookieFrom(stack.adminUrl)).not.toContain('Secure');
  expect(await cookieFrom(stack.adminUrl.replace('http:', 'https:'))).toContain('; Secure');
  const signedOut = await call('/sign-out', { origin: stack.adminUrl }, { method: 'POST' });
  expect(signedOut.headers.get('set-cookie')).toContain(`${name}=; Max-Age=0; Path=/`);
});

test('rotating ends the old token and every sign-in, and a cookie cannot do it', async () => {
  const [old, cookie] = [token(), await signIn()];
  expect((await call('/api/v1/token/rotate', { cookie, origin: stack.adminUrl }, { method: 'POST' })).status).toBe(403);
  expect(token()).toBe(old);

  const { body } = await stack.api('/token/rotate', {}, old);
  expect(body.token).toBe(token());
  expect(statSync(tokenFile()).mode & 0o777).toBe(0o600);
  expect((await stack.api('/sessions', undefined, old)).status).toBe(401);
  expect((await call('/', { cookie })).status).toBe(401);
  expect((await stack.cli(['sessions', 'list'])).exitCode).toBe(0);
});
