import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { withModel } from '../../libs/agents/model.ts';
import { agentChoices, settingsFor } from '../../libs/config/settings.ts';
import { load, problemsOf } from './config-folder.ts';

const TEAM = `routing:
  authorizedUsers: [lead, "gitea:lead"]
  model: large
  ci: { maxRounds: 4, logLines: 9 }
  sandbox: { allowHosts: [packages.example] }
  harnesses:
    mine: { command: mine, args: [--fast], env: { KEY: a-secret } }
budgets:
  perDay: { costUsd: 100 }
repositories:
  Acme/API:
    defaultHarness: codex
    ci: { maxRounds: 1 }
    maxLiveSessions: 2
    budgets: { perDay: { costUsd: 5 } }
    sandbox: { readPaths: [./shared] }
    harnesses:
      mine: { env: { MORE: "1" } }
      local: { command: ./bin/local }
  acme/*:
    authorizedUsers: ["@acme/Devs", "gitea:team:acme/devs", role:write]
    ci: { maxRounds: 2, settleSeconds: 1 }
  "*":
    baseBranch: develop
    ci: { maxRounds: 3 }
  gitea:acme/*:
    baseBranch: next
  acme/{web,docs}-*:
    approvers: []
`;

const of = (config, name, provider = 'github') => {
  const [owner, repo] = name.split('/');
  return settingsFor(config, { provider, owner, repo });
};

test('the most specific entry wins key by key, wherever it stands in the file', () => {
  const { config, base } = load(TEAM);
  expect(of(config, 'acme/api')).toMatchObject({
    defaultHarness: 'codex',
    baseBranch: 'develop',
    authorizedUsers: ['team:acme/devs', 'role:write'],
    ci: { enabled: true, maxRounds: 1, settleSeconds: 1, logLines: 9 },
    sandbox: { enabled: true, allowHosts: ['packages.example'], readPaths: [join(base, 'shared')] },
    harnesses: {
      mine: { command: 'mine', args: ['--fast'], env: { KEY: 'a-secret', MORE: '1' } },
      local: { command: join(base, 'bin/local'), args: [], escapeAt: 'paths' },
    },
  });
  expect(of(config, 'ACME/.github').ci.maxRounds).toBe(2);
  expect(of(config, 'acme2/api')).toMatchObject({ authorizedUsers: ['lead'], ci: { maxRounds: 3, settleSeconds: 60 } });
  expect(of(config, 'acme/shop', 'gitea')).toMatchObject({ baseBranch: 'next', authorizedUsers: ['team:acme/devs'] });
  expect([of(config, 'acme/web-ui').approvers, of(config, 'acme/ui').approvers]).toEqual([[], undefined]);
  expect(config.routing.ci.maxRounds).toBe(4);
});

test("an entry's cap and daily budget are its repository's, and the installation's still hold", () => {
  expect(of(load(TEAM).config, 'acme/api')).toMatchObject({
    maxLiveSessionsPerRepository: 2,
    budgets: { perDay: { costUsd: 100 }, perRepositoryPerDay: { costUsd: 5 } },
  });
});

test("one agent's model is not given to another, and replaces the one in its arguments", () => {
  const { config } = load(TEAM);
  expect([of(config, 'acme/shop').model, of(config, 'acme/api').model]).toEqual(['large', '']);
  expect(agentChoices(of(config, 'acme/api'))).toEqual(['codex', 'mine', 'local']);

  const settings = {
    ...of(config, 'a/b'),
    harnessArgs: { codex: ['-m', 'a', '--search', '--model=b'], mine: ['-m', 'x'] },
  };
  expect(withModel(settings, 'codex', 'c').harnessArgs.codex).toEqual(['--search', '--model', 'c']);
  expect(withModel(settings, 'mine', 'c').harnessArgs.mine).toEqual(['-m', 'x', '--model', 'c']);
});

test.each([
  [
    'a/b: { tmux: { socket: x } }',
    'repositories.a/b.tmux.socket cannot differ by repository. Set it as routing.tmux.socket.',
  ],
  ['a/b: { workspace: { root: x } }', 'Set it as routing.workspace.root.'],
  ['a/b: { polling: { enabled: true } }', 'repositories.a/b.polling cannot differ by repository.'],
  ['a/b: { routing: { model: x } }', "directly under the repository's name"],
  ['a/b: { basebranch: x }', 'Did you mean repositories.a/b.baseBranch?'],
  ['a/b: { baseBranch: --all }', 'repositories.a/b.baseBranch must be the name of a branch.'],
  ['a/b: { model: --yolo }', "must be a model's name"],
  [
    'a/b: { defaultHarness: codx }',
    'repositories.a/b.defaultHarness names the unknown harness "codx". Did you mean codex?',
  ],
  ['a/b: { choices: { agents: [nobody] } }', 'repositories.a/b.choices.agents[0] names the unknown harness'],
  ['a/b: { harnesses: { new: { args: [x] } } }', 'repositories.a/b.harnesses.new.command is required'],
  ['a/b: { control: { keywords: { stop: the-loop start } } }', 'is the same as the start keyword'],
  ['a/b: { promptTemplate: gone.txt }', 'repositories.a/b.promptTemplate names'],
  ['a/b: { authorizedUsers: [role:read] }', 'role:write'],
  ['a/b: { approvers: [team:devs] }', 'team:<org>/<name>'],
  ['shop: {}', 'repositories.shop must be OWNER/REPO'],
  ['"https://github.com/a/b": {}', 'must be OWNER/REPO'],
  ['a/b.git: {}', 'must be OWNER/REPO'],
  ['{ a/b: {}, A/B: {} }', 'repositories.A/B is the same as a/b'],
  ['{ a/b: {}, a/*: { defaultHarness: x } }', 'repositories.a/*.defaultHarness names'],
])('%s is refused, once, with its line', (entry, message) => {
  const problems = problemsOf(`repositories:\n  ${entry}\n`);
  expect(problems).toEqual([expect.stringContaining(message)]);
  expect(problems[0]).toMatch(/^c\.yaml:2: /);
});

test('an entry that no polled repository would ever get is pointed out', () => {
  const polled = 'polling: { enabled: true, sources: [{ repos: [acme/shop] }] }\n';
  expect(load(`${polled}repositories:\n  acme/shpo: {}\n  ACME/*: {}\n`).notes).toEqual([
    expect.stringMatching(/:3: repositories.acme\/shpo matches nothing in polling.sources. Did you mean acme\/shop\?$/),
  ]);
});

test('the published JSON Schema takes such a file, and marks a key that cannot differ', () => {
  const validate = new Ajv({ strict: false }).compile(
    JSON.parse(readFileSync('.the-loop/cli-config.schema.json', 'utf8')),
  );
  expect(validate(parse(TEAM))).toBe(true);
  expect(validate({ repositories: { 'a/b': { tmux: { socket: 'x' } } } })).toBe(false);
});

test('`config show` gives each value and the line that sets it, and no secret', async () => {
  const { file, base } = load(TEAM);
  const options = { env: { HOME: base }, extendEnv: false, reject: false };
  const show = (...args) =>
    execa(process.execPath, ['dist/the-loop.js', '--config', file, 'config', 'show', ...args], options);
  const { stdout } = await show('https://github.com/acme/api.git');
  expect(stdout).toMatch(
    /^acme\/api has repositories.Acme\/API, then repositories.acme\/\*, then repositories.\*, then routing/,
  );
  expect(stdout).toMatch(/^ci.maxRounds +repositories.Acme\/API, line 13 +1$/m);
  expect(stdout).toMatch(/^ci.settleSeconds +repositories.acme\/\*, line 22 +1$/m);
  expect(stdout).toMatch(/^ci.logLines +routing, line 4 +9$/m);
  expect(stdout).toMatch(/^ci.enabled +default +true$/m);
  expect(stdout).toMatch(/^budgets.perDay.costUsd +budgets, line 9 +100$/m);
  expect(stdout).toMatch(/^approvers +default +\(unset\)$/m);
  expect(stdout).not.toContain('a-secret');

  const { settings } = JSON.parse((await show('gitea:acme/shop', '--format', 'json')).stdout);
  expect(settings).toContainEqual({
    key: 'baseBranch',
    value: 'next',
    from: 'repositories.gitea:acme/*',
    at: `${file}:27`,
  });
  expect(await show('shop')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('write OWNER/REPO') });
});
