import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { configSchema } from '../../libs/config/schema.ts';
import { githubToken, secretVariableNames, webhookSecret } from '../../libs/config/secrets.ts';
import { parseYamlConfig } from '../../libs/config/yaml/parse-yaml-config.ts';
import { load } from './config-folder.ts';

const parse = (text) => parseYamlConfig(text, 'c.yaml', configSchema).value;

test.each(['', '# nothing\n', '---\n', 'routing:\npolling:\n  sources:\n', 'webhooks: {ghWebhook: {events: []}}'])(
  '%j means the defaults',
  (text) => {
    expect(parse(text)).toEqual(configSchema.parse({}));
    expect(parse(text).webhooks.ghWebhook.events).toHaveLength(9);
  },
);

const label = 'routing:\r\n  autoExecuteLabel: prêt\r\n';
test.each([
  ['UTF-8 with a mark', Buffer.from(`\uFEFF${label}`)],
  ['UTF-16LE', Buffer.from(`\uFEFF${label}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\uFEFF${label}`, 'utf16le').swap16()],
])('reads %s', (_name, bytes) => {
  expect(load(bytes).config.routing.autoExecuteLabel).toBe('prêt');
});

test('a scalar takes the type of its key, and text stays as written', () => {
  const { routing, polling, service } = parse(`
polling: {enabled: yes, intervalSeconds: 0.25}
service: {port: "4000", enabled: Off}
routing:
  authorizedUsers: ["@Maintainer", 007, 1e3, no, "ID:42", "helper[bot]"]
  reactions: {started: +1, error: ""}
  harnessArgs: {claude: [--max-turns, 5, 1.10, true], codex: }
  harnesses: {claude: , mine: {command: x, env: {DEBUG: 1}}}`);
  expect([polling, service]).toMatchObject([
    { enabled: true, intervalSeconds: 0.25 },
    { port: 4000, enabled: false },
  ]);
  expect(routing).toMatchObject({
    authorizedUsers: ['maintainer', '007', '1e3', 'no', 'id:42', 'helper[bot]'],
    reactions: { started: '+1', error: '' },
    harnessArgs: { claude: ['--max-turns', '5', '1.10', 'true'], codex: [] },
    harnesses: { claude: { args: [], settleSeconds: 0.3, escapeAt: 'paths' }, mine: { env: { DEBUG: '1' } } },
  });
});

test('people are read in any letter case, with or without an @', () => {
  const users = '[Gitea:@Alice, "@gitea:bob.k", gitea:ID:7, GitHub:Carol, gitea]';
  expect(parse(`routing: {authorizedUsers: ${users}}`).routing.authorizedUsers).toEqual([
    'gitea:alice',
    'gitea:bob.k',
    'gitea:id:7',
    'carol',
    'gitea',
  ]);
});

test.each(['', '/', '/api/v1', '/api/v1/'])("Gitea's site is the same with %j after it", (end) => {
  const { gitea } = parse(`integrations: {gitea: {baseUrl: "https://example.com/git${end}"}}`).integrations;
  expect(gitea.baseUrl).toBe('https://example.com/git');
});

test('a no-break space in a label is a space', () => {
  expect(parse('routing: {autoExecuteLabel: "go\u00a0now"}').routing.autoExecuteLabel).toBe('go now');
});

test('anchors and merge keys work', () => {
  const { harnesses } = parse(
    'routing:\n  harnesses:\n    a: &a {command: x, args: [1]}\n    b: {<<: *a, command: y}',
  ).routing;
  expect(harnesses.b).toMatchObject({ command: 'y', args: ['1'] });
});

test('scripts in arguments may use braces', () => {
  const args = ['{prompt}', `echo $\{PROMPT} $\{session_id}`, "awk '{print}'", 'const {port} = x', '{}'];
  expect(parse(stringify({ routing: { harnesses: { claude: { args } } } })).routing.harnesses.claude.args).toEqual(
    args,
  );
});

test('any argument list survives the file', () => {
  const survives = (claude) => {
    expect(parse(stringify({ routing: { harnessArgs: { claude } } })).routing.harnessArgs.claude).toEqual(claude);
  };
  fc.assert(fc.property(fc.array(fc.string()), survives), { seed: 1, numRuns: 60 });
});

test('a plain setup entry runs in a shell', () => {
  expect(
    parse('routing: {workspace: {setup: [npm ci, {command: make, args: [-j, 2]}]}}').routing.workspace.setup,
  ).toEqual([
    { command: 'sh', args: ['-c', 'npm ci'], timeoutSeconds: 600 },
    { command: 'make', args: ['-j', '2'], timeoutSeconds: 600 },
  ]);
});

test('the environment overrides the Redis URL and runner name, unless empty', () => {
  const yaml = 'redis: {url: "unix:///r.sock"}\nrunner: {name: a}';
  const withEnv = (url, name) => load(yaml, { env: { THE_LOOP_REDIS_URL: url, THE_LOOP_RUNNER_NAME: name } }).config;
  expect(withEnv('rediss://redis', 'b')).toMatchObject({ redis: { url: 'rediss://redis' }, runner: { name: 'b' } });
  expect(withEnv('', '')).toMatchObject({ redis: { url: 'unix:///r.sock' }, runner: { name: 'a' } });
});

test('secrets come from the named variables, and blank ones are unset', () => {
  const config = parse('webhooks: {ghWebhook: {secretEnv: HOOK}}');
  expect(webhookSecret(config.webhooks.ghWebhook, { HOOK: 's ', THE_LOOP_GH_WEBHOOK_SECRET: 'other' })).toBe('s ');
  expect(webhookSecret(config.webhooks.ghWebhook, { HOOK: ' ' })).toBeUndefined();
  expect(githubToken(config, { GH_TOKEN: 'a', GITHUB_TOKEN: 'b' })).toBe('a');
  expect(githubToken(config, { GH_TOKEN: '', GITHUB_TOKEN: 'b\n' })).toBe('b');
  expect(githubToken(config, {})).toBeUndefined();
  expect(secretVariableNames(config)).toEqual(expect.arrayContaining(['HOOK', 'THE_LOOP_GH_WEBHOOK_SECRET']));
  expect(secretVariableNames(config)).not.toContain('GH_TOKEN');
});
