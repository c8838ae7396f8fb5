import { appendFileSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { addRepositories } from '../../libs/config/yaml/add-repositories.ts';
import { load } from '../config/config-folder.ts';
import { LABEL } from '../support/stack.ts';
import { doctor, matching, newHost } from './new-host.ts';

test('`init` in a second clone adds its repository, and keeps every line of the file', async () => {
  const host = await newHost({ agents: ['claude', 'codex'] });
  await host.init();
  const before = `${readFileSync(host.configFile, 'utf8')}# Agreed with finance.\nbudgets:\n  perDay: { costUsd: 50.0 } # for now\n`;
  writeFileSync(host.configFile, before);
  const schema = new URL(/^# yaml-language-server: \$schema=(.*)/.exec(before)?.[1]);
  expect(JSON.parse((await host.cli(['config', 'schema'])).stdout)).toEqual(JSON.parse(readFileSync(schema, 'utf8')));
  const cwd = join(host.stack.dir, 'second');
  host.stack.github.createRepo('acme/api');
  await execa('git', ['init', cwd]);
  await execa('git', ['remote', 'add', 'origin', 'https://github.com/acme/api.git'], { cwd });

  expect(await host.cli(['init', '--agent', 'vim'], { cwd })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('unknown harness "vim"'),
  });
  expect(await host.cli(['init', '--webhook'], { cwd })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('every repository'),
  });
  expect(readFileSync(host.configFile, 'utf8')).toBe(before);

  const added = await host.init(['--agent', 'codex', '--user', 'Reviewer,team:acme/api', '--create-label'], { cwd });
  expect(added).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining('codex works on it for reviewer, team:acme/api'),
  });
  const after = readFileSync(host.configFile, 'utf8');
  expect(after.replace('        - acme/api\n', '').slice(0, before.length)).toBe(before);
  expect(after).toMatch(/- id:\d+ # reviewer/);
  expect([statSync(host.configFile).mode & 0o777, host.labels]).toEqual([0o600, [LABEL]]);
  const agentOf = async (name) =>
    /^defaultHarness .* (\w+)$/m.exec((await host.cli(['config', 'show', name])).stdout)?.[1];
  expect([await agentOf('acme/site'), await agentOf('acme/api')]).toEqual(['claude', 'codex']);
  expect(await host.cli(['init'], { cwd })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('has acme/api'),
  });
});

test.each([
  '# only a comment\n',
  'polling: # later\nrepositories:\n  # none yet\n',
  'polling:\r\n    # ours\r\n    sources:\r\n    - repos: [a/b] # the first\r\n',
  'polling:\n  sources:\n    - { repos: [a/b], label: bots } # picky\nrepositories:\n  ACME/api: # planned\n    model: "007"\n',
  'polling:\n  enabled: yes # on\n  sources: # none\n',
])('%j takes another repository, and loses no comment', (text) => {
  const addition = { provider: 'github', names: ['acme/api'], entries: { 'acme/api': { defaultHarness: 'codex' } } };
  const edited = addRepositories(text, addition);
  const { config } = load(edited);
  expect(config.polling.sources.at(-1)).toMatchObject({ label: '', repos: expect.arrayContaining(['acme/api']) });
  expect(Object.values(config.repositories)).toEqual([expect.objectContaining({ defaultHarness: 'codex' })]);
  for (const comment of text.match(/#.*/g) ?? []) expect(edited).toContain(comment);
  expect(/(?<!\r)\n/.test(edited)).toBe(!text.includes('\r'));
});

test('doctor tries the teams, the account and the agent of each repository', async () => {
  const host = await newHost();
  await host.init(['--create-label']);
  const entry = {
    authorizedUsers: ['team:acme/devs', 'role:write'],
    triggers: { mention: true },
    defaultHarness: 'codex',
  };
  appendFileSync(host.configFile, stringify({ repositories: { 'acme/site': entry } }));
  expect((await doctor(host)).failures).toEqual(
    expect.arrayContaining(
      matching(/^agent codex: .* not installed/, /^people acme\/site: team:acme\/devs cannot be read.*read:org/),
    ),
  );
  host.stack.github.teams.set('acme/devs', ['carol', 'dave']);
  const people = (await doctor(host)).checks.filter(({ check }) => check === 'people acme/site');
  expect(people.map(({ detail }) => detail)).toEqual([
    'team:acme/devs has 2',
    'role:write has 1',
    'people call on the-loop as @maintainer',
  ]);
});
