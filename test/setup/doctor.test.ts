import { appendFileSync, existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../support/redis.ts';
import { doctor, matching, newHost } from './new-host.ts';

test('a sound host passes every check with the services down, and is left as it was', async () => {
  const host = await newHost();
  await host.init(['--create-label']);
  writeFileSync(join(host.stack.home, '.claude.json'), '{"hasCompletedOnboarding":true}');
  // tmux makes its folder for sockets whenever it is run.
  mkdirSync(join(host.stack.dir, `tmux-${process.getuid()}`), { mode: 0o700 });
  const files = () => readdirSync(host.stack.dir, { recursive: true });
  const [before, asked] = [files(), host.labels.length];
  const { exitCode, checks, failures } = await doctor(host);
  expect([exitCode, failures]).toEqual([0, []]);
  expect(checks.map(({ check }) => check)).toEqual([
    ...['config', 'redis', 'tmux', 'sandbox', 'git', 'agent claude', 'token', 'account'],
    ...['access acme/site', 'push acme/site', 'label acme/site'],
  ]);
  expect(checks.find(({ check }) => check === 'account')).toMatchObject({
    status: 'warning',
    fix: expect.stringContaining('separate account'),
  });
  expect([files(), host.labels.length]).toEqual([before, asked]);
  expect((await execa('git', ['branch', '--list'], { cwd: host.origin })).stdout).toBe('* trunk');
});

test('each failure comes with its fix', async () => {
  const host = await newHost();
  await host.init(['--repository', 'acme/site', '--repository', 'acme/gone']);
  const redis = await startRedis();
  onTestFinished(() => redis.stop());
  const client = new Redis(redis.url);
  await client.config('SET', 'appendfsync', 'everysec');
  client.disconnect();
  rmSync(join(host.bin, 'tmux'));
  host.install('tmux', 'echo tmux 3.0a');
  host.install('codex', 'exit 1');
  mkdirSync(join(host.stack.home, '.codex'));
  rmSync(host.origin, { recursive: true });
  // Only then do the operator's own first-run dialogs matter.
  host.turnSandboxOff();

  const { exitCode, failures, warnings } = await doctor(host, {
    THE_LOOP_REDIS_URL: redis.url,
    ANTHROPIC_API_KEY: 'made-up',
  });
  expect(exitCode).toBe(1);
  expect(failures).toEqual(
    matching(
      /^redis: .*everysec.*appendfsync always/,
      /^tmux: .*too old; install tmux 3.2/,
      /^agent claude: .*welcome screen; run `claude` once/,
      /^agent claude: .*ANTHROPIC_API_KEY; run `claude` once/,
      /^push acme\/site: .*gh auth setup-git/,
      /^label acme\/site: .*gh label create/,
      /^access acme\/gone: .*404.*check the name/,
    ),
  );
  expect(warnings).toContainEqual(expect.stringMatching(/^agent codex: .*codex login/));

  for (const program of ['git', 'claude']) rmSync(join(host.bin, program));
  await redis.kill();
  expect((await doctor(host, { GH_TOKEN: 'expired', THE_LOOP_REDIS_URL: redis.url })).failures).toEqual(
    matching(
      /^redis: cannot use/,
      /^tmux/,
      /^git: .*install git/,
      /^agent claude: .*install it/,
      /^token: .*401.*gh auth login/,
    ),
  );
});

test('a missing or broken config is a failure', async () => {
  const host = await newHost();
  rmSync(join(host.bin, 'gh'));
  expect(await host.cli(['doctor'])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/fix: run `the-loop init`/),
  });
  expect(existsSync(host.root)).toBe(false);
  await host.init(['--user', 'maintainer']);
  appendFileSync(host.configFile, 'eventLogg: {}\n');
  expect((await doctor(host)).failures).toEqual(matching(/cli-config.yaml:\d+: unknown key eventLogg.*eventLog/));
});

test('it names the logins that an agent can post with, which cannot approve', async () => {
  const host = await newHost();
  await host.init(['--create-label']);
  host.turnSandboxOff();
  host.install('gh', `case "$1" in auth) echo ${host.stack.github.token};; config) echo personal;; esac`);
  expect((await doctor(host)).warnings.filter((line) => line.startsWith('account'))).toEqual(
    matching(/maintainer cannot approve.*sandbox.enabled is false/, /personal cannot approve.*gh auth logout/),
  );
});
