import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { configSchema } from '../../libs/config/schema.ts';
import { listKeys, shapeOf } from '../../libs/config/yaml/shape.ts';
import { problemsOf } from './config-folder.ts';

test.each([
  ['routing:\n  authorisedUsers: [a]', 2, 'Did you mean routing.authorizedUsers?'],
  ['routing:\n  authorized_users: [a]', 2, 'Did you mean routing.authorizedUsers?'],
  ['# top\nRouting:', 2, 'Did you mean routing?'],
  ['routing:\n  maxRetries: 2', 2, 'Did you mean polling.maxRetries?'],
  ['authorizedUser: [a]', 1, 'Did you mean routing.authorizedUsers?'],
  ['polling:\n  interval: 2', 2, 'Did you mean polling.intervalSeconds?'],
  ['polling:\n  sources:\n    - repos: []\n    - lable: x', 4, 'Did you mean polling.sources[1].label?'],
  ['routing:\n  workspace:\n    setup:\n      - command: x\n        arg: []', 5, 'routing.workspace.setup[0].args?'],
  ['routing.enabled: true', 1, 'its own indented key'],
  ['routing:\n\u00a0\u00a0enabled: true', 2, 'no-break space'],
  ['state:\n  constructor: x', 2, 'nearest first: root'],
  ['version: 0.4.0', 1, 'older than 0.5.0'],
  [
    'webhooks:\n  ghWebhook:\n    routing: {enabled: true}',
    3,
    'unknown key webhooks.ghWebhook.routing. Did you mean routing?',
  ],
  ['routing:\n  control: {ghBinary: gh}', 2, 'unknown key routing.control.ghBinary'],
  ['routing:\n  authorizedUsers:\n    - gitea: alice', 3, 'no space after the colon'],
  ['routing:\n  authorizedUsers:\n    - gitlab:alice', 3, 'gitea:<login>'],
  ['webhooks:\n  giteaWebhook: {enabled: true}', 2, 'needs integrations.gitea.baseUrl'],
  ['polling:\n  sources:\n    - repos: []\n    - provider: gitea', 4, 'needs integrations.gitea.baseUrl'],
  ['integrations:\n  gitea: {baseUrl: git.example.com}', 2, 'http:// or https://'],
  ['integrations:\n  gitea: {baseUrl: "https://bot:token@git.example.com"}', 2, 'with no login'],
  [Buffer.from('routing: {}', 'utf16le'), 1, 'Save it as UTF-8'],
  ['routing:\n  spawnOnUnmatched: labelled', 2, 'Did you mean labeled?'],
  ['routing:\n  authorizedUsers: maintainer', 2, 'must be a list'],
  ['routing:\n  authorizedUsers:\n    - a, b', 3, 'one GitHub login'],
  ['routing:\n  authorizedUsers:\n    - id: 4', 3, 'no space after the colon'],
  ['routing:\n  authorizedUsers:\n    - @maintainer', 3, 'in quotes'],
  ['routing:\n  autoExecuteLabel: the-loop: go', 2, 'quote a value'],
  ['routing:\n  control:\n    keywords:\n      start: !go now', 4, 'in quotes'],
  ['routing:\n  autoExecuteLabel: *go', 2, 'in quotes'],
  ['routing:\n  defaultHarness: Claude', 2, 'Did you mean claude?'],
  ['routing:\n  harnessArgs:\n    aider: [x]', 3, 'unknown harness "aider"'],
  ['routing:\n  harnesses:\n    mine:', 3, 'routing.harnesses.mine.command is required'],
  ['routing:\n  harnesses:\n    claude:\n      args: ["--id={session_id}"]', 4, 'Did you mean {sessionId}?'],
  ['routing:\n  harnesses:\n    claude:\n      args: [{prompt}]', 4, 'in quotes'],
  ['routing:\n  harnesses:\n    claude:\n      readyPattern: "("', 4, 'does not compile'],
  ['routing:\n  harnesses:\n    claude:\n      env: {A=B: x}', 4, 'name of an environment variable'],
  ['routing:\n  workspace:\n    setup:\n      - args: [x]', 4, 'setup[0].command is required'],
  ['routing:\n  control:\n    keywords:\n      stop: The-Loop start', 4, 'same as the start keyword'],
  ['webhooks:\n  ghWebhook:\n    events: [issue_comments]', 3, 'Did you mean issue_comment?'],
  ['polling:\n  intervalSeconds: 0', 2, 'more than 0'],
  ['polling:\n  intervalSeconds: 30s', 2, 'must be a number, not "30s"'],
  ['polling:\n  maxRetries: 1.5', 2, 'whole number'],
  ['service:\n  host: 0.0.0.0', 2, 'service.exposed: true'],
  ['service:\n  host: localhost:4114', 2, 'no scheme or port'],
  ['state:\n  root: /srv/a:b', 2, "cannot go on an agent's PATH"],
  ['state:\n  root: $HOME/x', 2, 'only ~/ is expanded'],
  ['routing:\n  tmux:\n    socket: "run\\0.sock"', 3, 'holds a NUL character'],
  ['routing: {}\nrouting: {}', 2, 'appears twice'],
  ['routing:\n\tenabled: true', 2, 'with a tab'],
  ['version:\u00a00.5.0\nrouting: {}', 1, 'no-break space'],
  ['routing:\n  enabled:\u00a0true', 1, 'routing holds a no-break space'],
  ['routing:\u00a0', 1, 'the file holds a no-break space'],
  ['routing: on', 1, 'must be a section'],
  ['- a', 1, 'the file must be a section'],
  [Buffer.from('# é\nrouting:\n  autoExecuteLabel: prêt', 'latin1'), 3, 'Save the file as UTF-8'],
])('%j is refused on line %i with "%s"', (yaml, line, advice) => {
  const problems = problemsOf(yaml);
  expect(problems).toEqual([expect.stringContaining(advice)]);
  expect(problems[0]).toMatch(new RegExp(`^c\\.yaml:${line}: `));
});

test('whichever lines are indented with tabs, those lines are named and nothing else is', () => {
  const lines = ['routing:', '  authorizedUsers:', '    - maintainer', '    - reviewer', '  tmux:', '    socket: own'];
  lines.push('  defaultHarness: "codex"', 'polling:', '  sources:', '    - repos: [acme/shop]', '      label: go');
  const indented = lines.flatMap((line, index) => (line.startsWith(' ') ? index : []));
  const tabbings = [(line) => line.replaceAll('  ', '\t'), (line) => line.replace(/ {2}(?=\S)/, '\t')];
  for (const chosen of [indented, ...indented.map((index) => [index])]) {
    for (const tabbed of tabbings) {
      const yaml = lines.map((line, index) => (chosen.includes(index) ? tabbed(line) : line)).join('\n');
      expect(problemsOf(yaml), yaml).toEqual(
        chosen.map((index) => `c.yaml:${index + 1}: this line is indented with a tab. Use spaces.`),
      );
    }
  }
  const meant =
    'routing:\n\t# a note\n\t\n  workspace:\n    setup:\n      - |\n        if true; then\n        \ttrue\n        fi';
  expect(problemsOf(meant)).toEqual([]);
});

test.each(['host: "::1"', 'host: localhost', 'host: 127.0.0.2', 'host: 0.0.0.0, exposed: true'])(
  'service {%s} is allowed',
  (keys) => {
    expect(problemsOf(`service: {${keys}}`)).toEqual([]);
  },
);

test('one error lists every problem, in file order', () => {
  const problems = problemsOf(
    'service:\n  port: x\n  host: 0.0.0.0\nrouting:\n  defaultHarness: x\n  enabled: 2\n  enabeld: 1',
  );
  expect(problems.map((problem) => Number(problem.split(':')[1]))).toEqual([2, 3, 5, 6, 7]);
});

test('a bad override names its variable and never repeats a password', () => {
  expect(problemsOf('', { env: { THE_LOOP_REDIS_URL: 'http://:pass123@redis', THE_LOOP_RUNNER_NAME: 'A b' } })).toEqual(
    [
      expect.stringMatching(/^THE_LOOP_REDIS_URL: must(?!.*pass123)/),
      expect.stringMatching(/^THE_LOOP_RUNNER_NAME: must/),
    ],
  );
});

const keys = listKeys(shapeOf(configSchema)).flatMap(([key]) => (/[[<]/.test(key) ? [] : [key]));
const nested = (key, value) => stringify(key.split('.').reduceRight((inner, name) => ({ [name]: inner }), value));

test('a stray letter in any key leads back to that key', () => {
  const leadsBack = (key) => {
    expect(problemsOf(nested(`${key}q`, 1))).toEqual([expect.stringContaining(`Did you mean ${key}?`)]);
  };
  fc.assert(fc.property(fc.constantFrom(...keys), leadsBack), { seed: 1, numRuns: 60 });
});

test('any value under any key loads or is refused with a line', () => {
  const neverCrashes = (key, value) => {
    expect(problemsOf(nested(key, value)).filter((problem) => !/^c\.yaml:\d+: /.test(problem))).toEqual([]);
  };
  fc.assert(fc.property(fc.constantFrom(...keys), fc.jsonValue({ maxDepth: 2 }), neverCrashes), {
    seed: 1,
    numRuns: 200,
  });
});
