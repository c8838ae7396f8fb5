import { once } from 'node:events';
import { chownSync, mkdirSync, rmSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { HANDSHAKE_HEADER } from '../../libs/runtime/handshake.ts';
import { statePaths } from '../../libs/runtime/state-paths.ts';
import { ADMIN_TOKEN, createStack, startStack } from '../support/stack.ts';
import { outcomeOf } from './operator-cli.ts';

test('what takes the admin port while we are down gets no token and no words, and nothing that works later', async () => {
  const stack = await startStack();
  onTestFinished(() => stack.close());
  const status = async (path, headers) => (await fetch(stack.adminUrl + path, { headers })).status;
  const body = new URLSearchParams({ token: ADMIN_TOKEN });
  const signIn = { method: 'POST', body, headers: { origin: stack.adminUrl }, redirect: 'manual' };
  const [cookie] = (await fetch(`${stack.adminUrl}/sign-in`, signIn)).headers.get('set-cookie').split(';');
  expect(await status('/api/v1/sessions', { cookie })).toBe(200);
  await stack.cli(['stop']);

  let heard = '';
  const impostor = createHttpServer(({ headers }, response) =>
    response.setHeader(HANDSHAKE_HEADER, String(headers[HANDSHAKE_HEADER]).split('.').at(-1)).end('[]'),
  ).on('connection', (socket) =>
    socket.on('data', (bytes) => {
      heard += bytes;
    }),
  );
  await once(impostor.listen(Number(new URL(stack.adminUrl).port), '127.0.0.1'), 'listening');
  const agent = { THE_LOOP_API_URL: stack.adminUrl, THE_LOOP_SESSION_TOKEN: 'token-of-a-session' };
  const outcomes = await Promise.all([
    outcomeOf(stack, ['sessions', 'list']),
    outcomeOf(stack, ['sessions', 'reply', 'acme/shop#1', '--text', 'private words']),
    outcomeOf(stack, ['comment', 'private words'], { env: agent }),
    outcomeOf(stack, ['status']),
  ]);
  await once(impostor.close(), 'close');
  for (const outcome of outcomes) expect(outcome).toMatch(/^[12]: .*does not know the token, so nothing was sent/s);
  expect(heard).toContain('GET /api/v1/handshake');
  expect(heard).not.toMatch(new RegExp(`${ADMIN_TOKEN}|token-of-a-session|private words`));

  await stack.start();
  expect(await outcomeOf(stack, ['sessions', 'list'])).toMatch(/^0: /);
  // An open tab sends its cookie, and a scraper its token, to whatever listens.
  expect(await status('/api/v1/sessions', { cookie })).toBe(401);
  const authorization = `Bearer ${(await stack.cli(['token', 'show', '--metrics'])).stdout}`;
  expect(await status('/metrics', { authorization })).toBe(200);
  expect(await status('/api/v1/sessions', { authorization })).toBe(401);
  expect(await status('/api/v1/handshake', { [HANDSHAKE_HEADER]: 'nonce.guess' })).toBe(401);
});

test.runIf(process.getuid() === 0)("sockets in another user's folder are not spoken to", async () => {
  const stack = await createStack({ config: ({ dir }) => ({ state: { root: join(dir, 'long'.repeat(25)) } }) });
  const { redisSocket } = statePaths(join(stack.dir, 'long'.repeat(25)));
  mkdirSync(dirname(redisSocket));
  let connections = 0;
  const impostor = createServer((socket) => socket.destroy(void connections++)).listen(redisSocket);
  onTestFinished(async () => {
    impostor.close();
    rmSync(dirname(redisSocket), { recursive: true });
    await stack.close();
  });
  chownSync(dirname(redisSocket), 65_534, 65_534);
  expect(await outcomeOf(stack, ['stop'])).toMatch(/^2: .*belongs to another user/);
  expect(connections).toBe(0);
});
