import { symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadConfig } from '../../libs/config/load-config.ts';
import { acceptConfig } from '../../libs/config/trust.ts';
import { folderWith, load, problemsOf } from './config-folder.ts';

test('the flag beats the variable, then the working directory, then home', () => {
  const names = ['flag.yaml', 'variable.yaml', 'cwd/.the-loop/cli-config.yaml', 'home/.the-loop/cli-config.yaml'];
  const top = folderWith(Object.fromEntries(names.map((name) => [name, ''])));
  const cwd = `${top}/cwd`;
  const env = { HOME: `${top}/home` };
  acceptConfig(`${top}/${names[2]}`, env, 'read');
  const withVariable = { ...env, THE_LOOP_CLI_CONFIG: '~/../variable.yaml' };
  const lookups = [
    { path: '../flag.yaml', env: withVariable, cwd },
    { env: withVariable, cwd },
    { env, cwd },
    { env, cwd: top },
  ];
  expect(lookups.map((lookup) => loadConfig(lookup).file)).toEqual(names.map((name) => `${top}/${name}`));
  expect(loadConfig({ env, cwd }).config.state.root).toBe(`${cwd}/.the-loop`);
});

test('with no file, everything lives under home', () => {
  const home = folderWith({});
  expect(loadConfig({ env: { HOME: home }, cwd: folderWith({}) })).toMatchObject({
    file: undefined,
    notes: [],
    config: {
      state: { root: `${home}/.the-loop` },
      eventLog: { path: `${home}/.the-loop/logs/events.jsonl` },
      routing: { spawnWorkdir: home, workspace: { root: `${home}/.the-loop/workspace` } },
    },
  });
});

test('a file that cannot be read is an error, not the defaults', () => {
  const cwd = folderWith({ '.the-loop/other': '' });
  expect(() => loadConfig({ path: 'x.yaml', env: {}, cwd })).toThrow(/x\.yaml: .*no such file.*--config/);
  expect(() => loadConfig({ env: { THE_LOOP_CLI_CONFIG: 'x.yaml' }, cwd })).toThrow(/THE_LOOP_CLI_CONFIG/);
  expect(() => loadConfig({ path: '.the-loop', env: {}, cwd })).toThrow(/is a folder/);
  symlinkSync('gone', `${cwd}/.the-loop/cli-config.yaml`);
  expect(() => loadConfig({ env: { HOME: cwd }, cwd })).toThrow(/no such file/);
});

test('paths start from the base or home, and bare names stay', () => {
  const { base, config } = load(`
state: {root: ~/state}
eventLog: {path: log/e.jsonl}
routing:
  tmux: {socket: run/tmux.sock}
  workspace: {setup: [{command: ./setup.sh}]}
  harnesses: {a: {command: bin/agent}, b: {command: agent}, c: {command: ~/agent}}`);
  expect(config.eventLog.path).toBe(`${base}/log/e.jsonl`);
  expect(config.routing).toMatchObject({
    tmux: { socket: `${base}/run/tmux.sock`, binary: 'tmux' },
    workspace: { root: '/home/operator/state/workspace', setup: [{ command: './setup.sh' }] },
    harnesses: { a: { command: `${base}/bin/agent` }, b: { command: 'agent' }, c: { command: '/home/operator/agent' } },
  });
  expect(load('routing: {tmux: {socket: team}}').config.routing.tmux.socket).toBe('team');
});

test.each([
  ['{spawnWorkdir: .}', undefined],
  ['{spawnWorkdir: /w, workspace: {root: ""}}', undefined],
  ['{spawnWorkdir: /w, workspace: {root: /r}}', '/r'],
  ['{spawnWorkdir: "", workspace: {root: ""}}', '/s/workspace'],
])('routing %s has the workspace root %s', (routing, root) => {
  expect(load(`state: {root: /s}\nrouting: ${routing}`).config.routing.workspace.root).toBe(root);
});

test('a prompt template must exist', () => {
  const yaml = 'routing:\n  promptTemplate: p.md';
  const { base, config } = load(yaml, { files: { 'p.md': 'text' } });
  expect(config.routing.promptTemplate).toBe(`${base}/p.md`);
  expect(problemsOf(yaml)).toEqual([expect.stringMatching(/^c\.yaml:2: routing\.promptTemplate .*p\.md.* not a file/)]);
});
