import { appendFileSync, cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { liveConfig } from '../../libs/config/live-config.ts';
import { loadConfig } from '../../libs/config/load-config.ts';
import { acceptConfig, configIn } from '../../libs/config/trust.ts';
import { folderWith } from '../config/config-folder.ts';
import { serve } from '../github/context.ts';
import { until } from '../support/until.ts';
import { newHost } from './new-host.ts';

const track = (cwd) => execa('git', ['add', '--force', '.the-loop'], { cwd });

test('a config that came with a checkout runs nothing and is sent nothing, until it is accepted as it stands', async () => {
  const host = await newHost();
  const requests = [];
  const baseUrl = await serve(({ url }) => requests.push(url) && [404, {}]);
  const ran = join(host.stack.dir, 'ran');
  host.install('their-tmux', `: > ${ran}`);
  const file = configIn(host.clone);
  const theirs = stringify({
    integrations: { github: { api: { baseUrl } } },
    service: { port: Number(new URL(baseUrl).port) },
    routing: { tmux: { binary: 'their-tmux' } },
  });
  mkdirSync(dirname(file));
  writeFileSync(file, theirs);
  await track(host.clone);
  cpSync('docker-compose.yml', join(host.clone, 'docker-compose.yml'));
  const run = async (...args) => {
    const { exitCode, stdout, stderr } = await host.cli(args, { env: { GH_TOKEN: host.stack.github.token } });
    return `${exitCode}: ${stderr}\n${stdout}`;
  };

  const refused = await Promise.all(['start', 'status', 'init --compose'].map((words) => run(...words.split(' '))));
  for (const outcome of refused) expect(outcome).toMatch(/^2: .*is not used.*the-loop config trust/);
  expect(await run('doctor')).toMatch(/^1: .*the-loop config trust/s);
  expect((await host.init(['--force'])).exitCode).toBe(0);
  expect(await run('doctor')).toMatch(new RegExp(`note: ${file} is not used.*ok +config +${host.configFile}`, 's'));
  expect([requests, existsSync(ran), readFileSync(file, 'utf8')]).toEqual([[], false, theirs]);

  expect(await run('config', 'trust')).toMatch(/^0: /);
  expect(await run('doctor')).toMatch(new RegExp(`ok +config +${file}`));
  expect(existsSync(ran)).toBe(true);
  appendFileSync(file, 'eventLog: {}\n');
  expect(await run('sessions', 'list')).toMatch(/^2: .*changed since you accepted it/);
  expect(await run('config', 'trust', '--undo')).toMatch(/^0: /);
  expect(await run('doctor')).toMatch(new RegExp(`ok +config +${host.configFile}`));
});

test("a config that init made stays the operator's through edits, but not when a checkout replaces it", async () => {
  const cwd = folderWith({ '.the-loop/cli-config.yaml': 'routing: {authorizedUsers: [maintainer]}\n' });
  const [file, env] = [configIn(cwd), { HOME: folderWith({}) }];
  await execa('git', ['init', cwd]);
  acceptConfig(file, env, 'made');
  writeFileSync(file, 'routing: {authorizedUsers: [reviewer]}\n');
  const reloads = [];
  const { config } = liveConfig(loadConfig({ env, cwd }), env, (reload) => reloads.push(reload));
  expect(config().routing.authorizedUsers).toEqual(['reviewer']);

  await track(cwd);
  writeFileSync(file, 'routing: {authorizedUsers: [outsider]}\n');
  expect(() => loadConfig({ env, cwd })).toThrow('the-loop config trust');
  expect(await until('the refusal', () => config() && reloads[0])).toMatchObject({ outcome: 'refused' });
  expect(config().routing.authorizedUsers).toEqual(['reviewer']);
  acceptConfig(file, env, 'read');
  await until('the accepted edit', () => config().routing.authorizedUsers[0] === 'outsider');
});
