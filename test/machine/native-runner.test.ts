import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { createStack } from '../support/stack.ts';

test('the-loop runner needs a shared Redis, and delivers through one behind TLS', async () => {
  const stack = await createStack({ mode: 'services' });
  onTestFinished(() => stack.close());
  const [key, cert] = [join(stack.dir, 'key.pem'), join(stack.dir, 'cert.pem')];
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1'.split(' ');
  await execa('openssl', [...request, '-keyout', key, '-out', cert]);
  const url = new URL(stack.redis.url);
  const { port } = url;
  const proxy = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (client) => {
    const redis = connect(Number(port), '127.0.0.1');
    client.on('error', () => redis.destroy()).pipe(redis);
    redis.on('error', () => client.destroy()).pipe(client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  url.port = proxy.address().port;

  await stack.start();
  await stack.services.kill('tmux-runner');
  const env = { THE_LOOP_REDIS_URL: url.href.replace('redis:', 'rediss:'), NODE_EXTRA_CA_CERTS: cert };
  const runner = stack.cli(['runner'], { env });
  onTestFinished(() => void runner.kill('SIGKILL'));
  const issue = await stack.startIssue();
  expect(stack.agents.text(issue.ref)).toContain(issue.ref);
  runner.kill('SIGTERM');
  expect((await runner).exitCode).toBe(0);

  stack.configure({ redis: { url: undefined } });
  expect(await stack.cli(['runner'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('redis.url') });
});
