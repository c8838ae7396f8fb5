import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { outcomeOf } from '../admin/operator-cli.ts';
import { freePort } from '../support/free-port.ts';
import { startRedis } from '../support/redis.ts';
import { SERVICES } from '../support/service-processes.ts';
import { createStack, WEBHOOK_SECRET } from '../support/stack.ts';

// The set-up step alone, which needs no Docker. test/compose runs the containers.
const onLinux = test.runIf(process.platform === 'linux');

async function inClone(config) {
  const stack = await createStack({ config });
  onTestFinished(() => stack.close());
  cpSync('docker-compose.yml', join(stack.dir, 'docker-compose.yml'));
  const setUp = (env = {}) => stack.cli(['init', '--compose', '--config', stack.configFile], { env });
  return { stack, setUp, envFile: () => parseEnv(readFileSync(join(stack.dir, '.env'), 'utf8')) };
}

onLinux("Gitea's secrets are written once, and reach only the services that need them", async () => {
  const { setUp, envFile } = await inClone({
    integrations: { gitea: { baseUrl: `http://127.0.0.1:${await freePort()}` } },
    webhooks: { ghWebhook: { enabled: false }, giteaWebhook: { enabled: true } },
    routing: { authorizedUsers: ['gitea:maintainer'] },
  });
  const told = expect.stringMatching(/Send Gitea's webhook to http:.*\/gitea-webhook/);
  expect(await setUp({ GITEA_TOKEN: 'made-up' })).toMatchObject({ exitCode: 0, stdout: told });
  const written = envFile();
  expect(written).toMatchObject({
    GITEA_TOKEN: 'made-up',
    THE_LOOP_GITEA_WEBHOOK_SECRET: expect.stringMatching(/^\w{64}$/),
  });
  expect(written).not.toHaveProperty('GH_TOKEN');
  expect((await setUp()).exitCode).toBe(0);
  expect(envFile()).toEqual(written);

  const { services } = parse(readFileSync('docker-compose.yml', 'utf8'), { merge: true });
  const holders = (name) => Object.keys(services).filter((service) => name in services[service].environment);
  expect(holders('GITEA_TOKEN')).toEqual(['ingest', 'tmux-runner', 'notifier']);
  expect(holders('THE_LOOP_GITEA_WEBHOOK_SECRET')).toEqual(['ingest']);
});

onLinux(
  "a new config gets free ports and GitHub's secrets, and commands find the stack while it is broken",
  async () => {
    const { stack, envFile } = await inClone({});
    const port = await freePort();
    const file = join(stack.dir, '.the-loop/cli-config.yaml');
    const flags = `--webhook --repository acme/shop --no-create-label --port ${port} --api-url ${stack.github.url}`;
    expect(await stack.cli(['init', '--compose', ...flags.split(' ')])).toMatchObject({ exitCode: 0 });
    const config = parse(readFileSync(file, 'utf8'));
    onTestFinished(() => execa('tmux', ['-S', config.routing.tmux.socket, 'kill-server']));
    expect(config).toMatchObject({ service: { port }, webhooks: { ghWebhook: { enabled: true } } });
    expect(envFile()).toMatchObject({
      GH_TOKEN: stack.github.token,
      THE_LOOP_GH_WEBHOOK_SECRET: WEBHOOK_SECRET,
      THE_LOOP_STATE_ROOT: config.state.root,
      THE_LOOP_WEBHOOK_PORT: String(config.webhooks.ghWebhook.port),
    });
    writeFileSync(file, 'service: [');
    expect((await stack.cli(['--config', file, 'sessions', 'list'])).stderr).toContain(`127.0.0.1:${port}`);
  },
);

onLinux('a setting that the containers could not follow is named', async () => {
  const { setUp } = await inClone({ integrations: { github: { api: { tokenEnv: ['OTHER'] } } } });
  expect(await setUp()).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('add GH_TOKEN to') });
});

onLinux("on the host, doctor goes by .env and the stack's own Redis, and start and stop point to Compose", async () => {
  const { stack, setUp } = await inClone({});
  expect((await setUp()).exitCode).toBe(0);
  const env = { GH_TOKEN: undefined, THE_LOOP_GH_WEBHOOK_SECRET: undefined, THE_LOOP_ADMIN_TOKEN: undefined };
  async function doctor() {
    const { checks } = JSON.parse((await stack.cli(['doctor', '--format', 'json'], { env })).stdout);
    const concerned = checks.filter(({ check }) => ['config', 'token', 'redis', 'compose'].includes(check));
    return concerned.map(({ check, status }) => `${check} ${status}`);
  }
  expect(await doctor()).toEqual(['config ok', 'compose warning', 'token ok']);

  // The same programs as in the containers, with the same variables.
  const redis = await startRedis();
  onTestFinished(() => redis.stop());
  const { THE_LOOP_ADMIN_TOKEN } = parseEnv(readFileSync(join(stack.dir, '.env'), 'utf8'));
  await Promise.all(
    SERVICES.map((name) => stack.services.start(name, { THE_LOOP_REDIS_URL: redis.url, THE_LOOP_ADMIN_TOKEN })),
  );
  expect(await doctor()).toEqual(['config ok', 'compose ok', 'redis ok', 'token ok']);
  for (const command of ['start', 'stop', 'restart', 'poll --once'])
    expect(await outcomeOf(stack, command.split(' '), { env })).toMatch(/^2: .*run `docker compose /);
});
