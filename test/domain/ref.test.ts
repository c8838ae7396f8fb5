import fc from 'fast-check';
import { expect, test } from 'vitest';
import { configSchema } from '../../libs/config/schema.ts';
import { formatRef, InvalidRefError, parseRef, refKey, refSlug, tmuxNameOf } from '../../libs/platform/refs.ts';

test.each([
  [' acme/shop#15\n', 'github:acme/shop#15'],
  ['github:GitHub.com/acme/.github#15', 'github:acme/.github#15'],
  ['github:GHE.example.com:8443/acme/shop#15', 'github:ghe.example.com:8443/acme/shop#15'],
  ['https://www.github.com/acme/shop/issues/15#issuecomment-9', 'github:acme/shop#15'],
  ['https://ghe.example.com/acme/shop/pull/15/files?w=1', 'github:ghe.example.com/acme/shop#15'],
])('%j is %s', (text, ref) => expect(formatRef(parseRef(text))).toBe(ref));

test.each([
  ...['', 'acme/shop', 'acme/shop#0', 'acme/shop#1e3', 'acme/shop#99999999999999999', 'jira:acme/shop#1'],
  ...['../shop#1', 'acme/..#1', '-t/shop#1', 'acme/$(id)#1', 'acme/shop#1\nacme/shop#2', 'acme/sh\u001bop#1'],
  ...['https://github.com@example.com/acme/shop/issues/1', 'https://github.com/acme/../issues/1'],
])('%j is refused', (text) => expect(() => parseRef(text)).toThrow(InvalidRefError));

test('the error for a huge ref is short and says what to write', () => {
  expect(() => parseRef('a.'.repeat(100_000))).toThrow(/^invalid work item ref .{202}: write github:owner\/repo#15/);
});

test('names ignore case, and hosts keep refs apart', () => {
  const key = (text) => refKey(parseRef(text));
  expect(key('Acme/SHOP#1')).toBe(key('acme/shop#1'));
  expect(key('ghe.example.com/acme/shop#1')).not.toBe(key('acme/shop#1'));
});

test('every ref survives its text and its URL, and has a plain tmux name', () => {
  const refs = fc.record({
    provider: fc.constant('github'),
    host: fc.oneof(fc.constantFrom('github.com', 'localhost:3000', '10.0.0.1:8443'), fc.domain()),
    owner: fc.stringMatching(/^[A-Za-z0-9][\w-]{0,38}$/),
    repo: fc.stringMatching(/^[\w.-]{1,100}$/).filter((name) => name !== '.' && name !== '..'),
    number: fc.integer({ min: 1 }),
  });
  const property = fc.property(refs, (ref) => {
    expect(parseRef(formatRef(ref))).toEqual(ref);
    expect(parseRef(`https://${ref.host}/${ref.owner}/${ref.repo}/pull/${ref.number}`)).toEqual(ref);
    expect(tmuxNameOf(refSlug(ref))).toMatch(/^loop-[\w-]+$/);
  });
  fc.assert(property, { seed: 1 });
});

const onGitea = (rest = {}) =>
  configSchema.parse({ integrations: { gitea: { baseUrl: 'https://Git.example.com/code/' } }, ...rest });

test.each([
  'gitea:acme/shop#15',
  'Gitea:git.example.com/acme/shop#15',
  'acme/shop#15',
  'https://git.example.com/code/acme/shop/issues/15#issuecomment-9',
  'https://git.example.com/code/acme/shop/pulls/15/files',
])('with only Gitea in use, %s is on it', (text) => {
  const ref = parseRef(text, onGitea());
  expect([formatRef(ref), ref.host]).toEqual(['gitea:acme/shop#15', 'git.example.com']);
});

test("beside GitHub a bare ref is GitHub's, and another Gitea is not taken for ours", () => {
  const both = onGitea({ routing: { authorizedUsers: ['alice', 'gitea:alice'] } });
  expect(formatRef(parseRef('acme/shop#15', both))).toBe('github:acme/shop#15');
  expect(() => parseRef('gitea:other.example.com/acme/shop#15', both)).toThrow(InvalidRefError);
});
