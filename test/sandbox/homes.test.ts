import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parse } from 'smol-toml';
import { describe, expect, onTestFinished, test } from 'vitest';
import { askPackageHosts } from '../../libs/agents/home/packages.ts';
import { configSchema } from '../../libs/config/schema.ts';
import { localMachine } from '../../libs/machine/machine.ts';
import { readPolicy } from '../../libs/sandbox/gateway/policy.ts';
import { confinedMachine, policyFor } from '../../libs/sandbox/policy.ts';
import { sandboxFor } from '../../libs/sandbox/sandbox.ts';
import { doErrand, errandSchema } from '../../services/tmux-runner/gateway/on-machine.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';

const ID = '11111111-2222-4333-8444-555555555555';

/** An operator's home with these files. Every secret in them has the word SECRET. */
function operatorWith(files: Record<string, unknown>, variables = {}) {
  const dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'loop-homes-')));
  onTestFinished(() => fs.rmSync(dir, { recursive: true }));
  const [own, cwd, home, folder] = ['operator', 'checkout', 'state/home', 'state/gateway'].map((name) =>
    join(dir, name),
  );
  for (const each of [own, cwd]) fs.mkdirSync(each);
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(own, name)), { recursive: true });
    fs.writeFileSync(join(own, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  const env = { PATH: process.env.PATH, HOME: own, ...variables };

  async function open(harness: string, routing = {}, more = {}) {
    const config = configSchema.parse({ state: { root: join(dir, 'state') }, routing });
    const policy = { runner: 'one', itemId: 'item', purpose: 'agent', routes: [] };
    const errand = { kind: 'open-run', settings: config.routing, harness, folder, runId: 'run', home, cwd, policy };
    const { grant, problem } = await doErrand(
      errandSchema.parse({ ...errand, bin: dir, trusted: [cwd], ...more }),
      env,
    );
    async function inside(script: string) {
      const sandbox = sandboxFor(config, undefined, env, {})(config.routing);
      const machine = confinedMachine(localMachine(env), sandbox, policyFor(config.routing, cwd, grant));
      return (await machine.run({ argv: ['sh', '-c', script], timeoutMs: 30_000 })).stdout;
    }
    const everything = () => inside(`env; grep -Rs "" "$HOME" ${own}`);
    return { problem, inside, everything, env: grant?.env, policy: readPolicy(folder, 'run') };
  }
  return { own, cwd, home, env, open, read: (name: string) => fs.readFileSync(join(home, name), 'utf8') };
}

const keysOf = ({ policy }) => policy.models.map(({ url, keys }) => [url, ...Object.values(keys)]);

describe.skipIf(!CAN_CONFINE)("a work item's home", () => {
  test("has Claude Code's settings and instructions, and none of the secrets beside them", async () => {
    const server = {
      command: 'server',
      args: ['--api-key', 'SECRET', '--header', 'X-API-Key: SECRET'],
      env: { A: 'SECRET', B: '$B' },
    };
    const { open, read, cwd, own } = operatorWith(
      {
        '.claude/settings.json': {
          model: 'opus',
          otelHeadersHelper: '~/.claude/scripts/headers.sh',
          env: { ANTHROPIC_BASE_URL: 'https://model.test', ANTHROPIC_AUTH_TOKEN: 'SECRET-1', DATABASE: 'SECRET' },
          permissions: { deny: ['Read(./secrets/**)'], allow: ['Bash(curl -H "Authorization: Bearer SECRET":*)'] },
          hooks: { PreToolUse: [{ hooks: [{ type: 'command', command: 'sh ~/guards/check.sh ~/guards/list' }] }] },
        },
        '.claude.json': {
          theme: 'light',
          primaryApiKey: 'SECRET',
          projects: { '/SECRET': {} },
          mcpServers: { server },
        },
        '.claude/CLAUDE.md': 'Be brief.',
        '.claude/skills/deploy/SKILL.md': 'Deploy so.',
        '.claude/skills/deploy/.env': 'SECRET',
        '.claude/.credentials.json': 'SECRET',
        '.claude/print-key.sh': 'echo SECRET',
        '.claude/scripts/headers.sh': 'echo SECRET',
        '.claude/history.jsonl': 'SECRET',
        [`.claude/projects/other/${ID}.jsonl`]: 'SECRET',
        '.codex/auth.json': { OPENAI_API_KEY: 'SECRET' },
        'guards/check.sh': 'Guard.',
        'guards/list': 'SECRET',
      },
      { MAX_THINKING_TOKENS: '9', ANTHROPIC_CUSTOM_HEADERS: 'X-Team: SECRET-2' },
    );
    const run = await open('claude');
    expect(await run.everything()).not.toContain('SECRET');
    expect(
      await run.inside('cd; echo x >.claude/CLAUDE.md; cat .claude/CLAUDE.md .claude/skills/*/*.md guards/*'),
    ).toBe('Be brief.Deploy so.Guard.');
    expect(JSON.parse(read('.claude/settings.json'))).toMatchObject({
      model: 'opus',
      permissions: { deny: ['Read(./secrets/**)'] },
    });
    expect(JSON.parse(read('.claude/.claude.json'))).toMatchObject({
      theme: 'light',
      mcpServers: { server: { env: { B: '$B' } } },
      projects: { [cwd]: { hasTrustDialogAccepted: true } },
    });
    expect(run.env.MAX_THINKING_TOKENS).toBe('9');
    expect([keysOf(run), run.policy.models[0].headers]).toEqual([
      [['https://model.test', 'SECRET-1']],
      { 'x-team': 'SECRET-2' },
    ]);
    expect(fs.readFileSync(join(own, '.claude.json'), 'utf8')).not.toContain(cwd);
  });

  test("has Codex's, with each provider behind the gateway", async () => {
    const config = `model = "big"
      [projects."/SECRET"]
      trust_level = "trusted"
      [mcp_servers.docs]
      url = "https://me:SECRET@docs.test"
      http_headers = { X-Key = "SECRET" }
      [model_providers.team]
      base_url = "https://team.test/v1"
      env_key = "TEAM_KEY"
      query_params = { key = "SECRET-q" }
      [model_providers.inline]
      base_url = "https://inline.test"
      experimental_bearer_token = "SECRET-2"`;
    const files = {
      '.codex/config.toml': config,
      '.codex/AGENTS.md': 'Be brief.',
      '.codex/auth.json': { OPENAI_API_KEY: 'SECRET-3' },
    };
    const { open, read } = operatorWith(files, { TEAM_KEY: 'SECRET-1' });
    const run = await open('codex', { harnessArgs: { codex: ['-c', 'openai_base_url=https://own.test/v1'] } });
    expect(await run.everything()).not.toContain('SECRET');
    expect(await run.inside('cat ~/.codex/AGENTS.md')).toBe('Be brief.');
    expect(parse(read('.codex/config.toml'))).toMatchObject({
      model: 'big',
      mcp_servers: { docs: { url: 'https://docs.test' } },
    });
    expect(keysOf(run)).toEqual([
      ['https://own.test/v1', 'SECRET-3'],
      ['https://team.test/v1?key=SECRET-q', 'SECRET-1'],
      ['https://inline.test', 'SECRET-2'],
    ]);
  });

  test("has any other agent's, what the operator has let it read, and where packages come from", async () => {
    const { open, own } = operatorWith(
      {
        '.config/mine/config.json': { model: 'small', provider: { apiKey: 'SECRET' }, tokens: { a: 'SECRET' } },
        '.config/mine/AGENTS.md': 'Be brief.',
        '.config/mine/auth.json': 'SECRET',
        '.mine.conf.yml': 'openai-api-key: SECRET\ndark: true',
        '.npmrc':
          '@team:registry=https://me:SECRET@packages.test/\r\n//packages.test/:_authToken=SECRET\r\nprefix=/SECRET',
        '.config/pip/pip.conf': '[global]\nindex-url = https://me:SECRET@python.test/simple\nclient-cert = SECRET',
        'notes/style': 'Tabs.',
      },
      { GEMINI_API_KEY: 'SECRET-1', PIP_EXTRA_INDEX_URL: 'https://SECRET@more.test' },
    );
    const run = await open('mine', {
      harnesses: { mine: { command: 'mine' } },
      sandbox: { readPaths: [join(own, 'notes')] },
    });
    const seen = await run.everything();
    expect(seen).not.toContain('SECRET');
    for (const text of [
      '"small"',
      'Be brief.',
      'dark: true',
      '@team:registry=https://packages.test/',
      'index-url = https://python.test',
      '=https://more.test',
    ])
      expect(seen).toContain(text);
    expect(await run.inside('cat ~/notes/style')).toBe('Tabs.');
    expect(keysOf(run)).toEqual([[expect.any(String), 'SECRET-1']]);
  });

  test.each([
    ['claude', '.claude/.credentials.json', 'claude setup-token'],
    ['codex', '.codex/auth.json', 'codex login --with-api-key'],
  ])('has the browser login of %s only under shareLogin, and then the very file', async (harness, file, advice) => {
    const other = join(dirname(file), 'history.jsonl');
    const instructions = join(dirname(file), 'OWN.md');
    const { open, own, home } = operatorWith({
      [file]: { tokens: { refresh: 'one' } },
      [other]: 'SECRET',
      [instructions]: 'Own.',
    });
    expect((await open(harness)).problem).toMatch(new RegExp(`${advice}.*routing.sandbox.shareLogin`));

    const run = await open(harness, { sandbox: { shareLogin: true } });
    expect(await run.everything()).not.toContain('SECRET');
    const refresh = `login=$(realpath ~/${file}); cat $login; echo two >$login.new; mv $login.new $login`;
    expect(await run.inside(`${refresh}; echo x >~/${instructions}; cat ~/${instructions}`)).toMatch(/one.*Own\./);
    expect(fs.readFileSync(join(own, file), 'utf8')).toBe('two\n');
    expect(fs.lstatSync(join(home, file)).isSymbolicLink()).toBe(true);
  });
});

test('permissions are left open only where the arguments name no mode', async () => {
  const modeWith = async (settings, claude: string[]) => {
    const { open, read } = operatorWith({ '.claude/settings.json': settings });
    await open('claude', { harnessArgs: { claude } });
    return JSON.parse(read('.claude/settings.json')).permissions;
  };
  expect(await modeWith({}, [])).toEqual({
    defaultMode: 'acceptEdits',
    allow: expect.arrayContaining(['Bash', 'Edit']),
  });
  expect(await modeWith({}, ['--permission-mode=default'])).toBeUndefined();
  expect(await modeWith({ permissions: { deny: ['Bash(rm:*)'] } }, [])).toMatchObject({ deny: ['Bash(rm:*)'] });
});

test('settings that do not parse keep the agent from starting without them, and are not quoted', async () => {
  const { open, own } = operatorWith({ '.claude/settings.json': '{"env": SECRET' });
  expect((await open('claude')).problem).toBe(`${own}/.claude/settings.json cannot be read as JSON; mend or remove it`);
});

test('links that an agent left in its home lead the next furnishing nowhere', async () => {
  const { open, own, home, read } = operatorWith({
    '.claude/settings.json': { model: 'opus' },
    'private/settings.json': 'kept',
  });
  fs.mkdirSync(home, { recursive: true });
  fs.symlinkSync(join(own, 'private'), join(home, '.claude'));
  await open('claude');
  expect([read('.claude/settings.json'), fs.readdirSync(join(own, 'private'))]).toEqual([
    expect.stringContaining('opus'),
    ['settings.json'],
  ]);
});

test('only the conversation that is resumed is carried in, and never over its own continuation', async () => {
  const [transcript, subagent] = [`.claude/projects/shop/${ID}.jsonl`, `.claude/projects/shop/${ID}/subagents/a.jsonl`];
  const { open, read, home } = operatorWith({
    [transcript]: 'one\n',
    [subagent]: 'a\n',
    '.claude/projects/shop/other.jsonl': '',
  });
  await open('claude', {}, { conversationId: 'other' });
  await open('claude', {}, { conversationId: ID });
  fs.appendFileSync(join(home, transcript), 'two\n');
  await open('claude', {}, { conversationId: ID });
  expect([read(transcript), read(subagent)]).toEqual(['one\ntwo\n', 'a\n']);
  expect(fs.readdirSync(join(home, '.claude/projects/shop'))).toEqual([ID, `${ID}.jsonl`]);
});

test('package managers are asked where they fetch from', async () => {
  const { env, own } = operatorWith({
    '.npmrc': 'registry=http://127.0.0.1:4873/\n@team:registry=https://packages.test/npm/',
    '.cargo/config.toml': '[source.mirror]\nregistry = "sparse+https://crates.test:8443/index/"',
  });
  expect(await askPackageHosts(env, own)).toEqual(
    expect.arrayContaining(['127.0.0.1:4873', 'packages.test', 'crates.test:8443']),
  );
});
