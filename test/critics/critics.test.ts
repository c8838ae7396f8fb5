import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listCritics } from '../../libs/critics/critic.ts';
import { roundComment, verdictIn } from '../../libs/critics/findings.ts';
import { ownFilesOf } from '../../libs/critics/own-files.ts';
import { reviewPrompt } from '../../libs/critics/prompt.ts';
import { runCritic } from '../../libs/critics/run-critic.ts';
import { parseRepoConfig } from '../../libs/repo-config/repo-config.ts';
import { CONFIG, repositoryWith } from '../process/repository.ts';
import { untilEnded } from '../support/until-ended.ts';

const configOf = (...critics) => JSON.stringify({ reviews: { critics } });
const list = (...critics) => listCritics(parseRepoConfig(configOf(...critics)));
const shell = (script: string, more = {}) => ({
  name: 'c',
  command: 'sh',
  args: ['-c', script, '{promptFile}'],
  ...more,
});

async function run(written, prompt = 'review', files = {}) {
  const { root } = repositoryWith(files);
  const [entry] = list(written);
  if (!entry || 'error' in entry) throw new Error(entry?.error);
  const env = { PATH: `${root}:${process.env.PATH}`, THE_LOOP_SESSION_TOKEN: 'made-up' };
  return {
    root,
    ...(await runCritic({ critic: entry.critic, prompt, root, cwd: root, workItem: 'issue-1', specDir: 's' }, env)),
  };
}

test.each([
  [{ timeoutSeconds: 0 }, 'timeoutSeconds must be more than 0'],
  [{ env: ['A=1'] }, 'env must be a section'],
  [{ args: ['{promt}'] }, '{promt} is not a placeholder'],
  [{ args: [] }, 'args must hold {prompt} or {promptFile}'],
  [{ command: '', harness: 'other' }, 'give a command, or one of the harnesses'],
])('an entry with %j is listed with its reason, beside the good ones', (fault, reason) => {
  expect(list(shell('', fault), { name: 'good', harness: 'claude' })).toMatchObject([
    { name: 'c', error: expect.stringContaining(reason) },
    { critic: { timeoutSeconds: 900 } },
  ]);
});

test('two critics cannot share a name', () => {
  expect(() => list(shell(''), shell(''))).toThrow('two critics are named c');
});

test('a command wins over the harness, and a prompt full of shell syntax stays one argument', async () => {
  const prompt = `$(touch x); 'a' "b" $& {model}\n| y`;
  const critic = { name: 'c', harness: 'claude', command: 'printf', args: ['<%s>', '{prompt}', 'for {workItem}'] };
  expect(await run(critic, prompt)).toMatchObject({
    output: `<${prompt}><for issue-1>`,
    attribution: '[claude/default]',
  });
});

test('an error in indented JSON is seen after a line of log', async () => {
  const stdout = `loading\n${JSON.stringify({ is_error: true, result: 'no credit' }, null, 2)}`;
  const critic = shell('cat out', { outputFormat: 'json' });
  expect(await run(critic, 'review', { out: stdout })).toMatchObject({
    ok: false,
    error: expect.stringMatching(/no credit/),
  });
});

test('a 300 KB prompt goes by file or stdin, and an argument says why it cannot', async () => {
  const prompt = 'x'.repeat(300_000);
  expect((await run(shell('wc -c <"$0"'), prompt)).output).toBe('300000');
  expect((await run({ name: 'c', command: 'wc', args: ['-c'], stdin: true }, prompt)).output).toBe('300000');
  const tooLong = await run({ name: 'c', command: 'echo', args: ['{prompt}'] }, prompt.repeat(8));
  expect(tooLong.error).toContain('use {promptFile}');
});

test("a critic gets its own variables, but not the session's token", async () => {
  expect((await run(shell('echo "$A $THE_LOOP_SESSION_TOKEN."', { env: { A: '1' } }))).output).toBe('1 .');
});

test('a timeout ends the whole process group', async () => {
  const { root, ...envelope } = await run(shell('sleep 60 & echo $! >pid; wait', { timeoutSeconds: 2 }));
  expect(envelope).toMatchObject({ ok: false, exitCode: -1, error: 'sh timed out after 2 s' });
  const pid = readFileSync(join(root, 'pid'), 'utf8').trim();
  await untilEnded(pid);
});

test('an error inside the JSON fails a run that exited 0, and keeps its usage', async () => {
  const answer = { is_error: true, result: 'quota', usage: { promptTokens: 9 }, total_cost_usd: 0.5 };
  const files = { 'cursor-agent': `#!/bin/sh\necho '${JSON.stringify(answer)}'` };
  expect(await run({ name: 'c', harness: 'cursor' }, 'review', files)).toMatchObject({
    ok: false,
    exitCode: 0,
    error: 'cursor-agent reported an error: quota',
    usage: { inputTokens: 9, costUsd: 0.5, present: true },
  });
});

test('the command exits 0, 1 or 2, and prints only the envelope', async () => {
  const critics = [
    shell('touch ran; echo noise >&2; echo fine'),
    shell('', { name: 'gone', command: 'no-such-critic' }),
  ];
  const { root, cli } = repositoryWith({ [CONFIG]: configOf(...critics, shell('', { name: 'off', enabled: false })) });
  const listed = JSON.parse((await cli(['critic', 'list', '--format', 'json'])).stdout);
  expect(listed.map(({ available }) => available)).toEqual([true, false, true]);
  expect(existsSync(join(root, 'ran'))).toBe(false);
  const ask = async (name) => {
    const { exitCode, stdout } = await cli(['critic', 'run', name, '--prompt', 'review']);
    return [exitCode, stdout && JSON.parse(stdout)];
  };
  expect(await ask('c')).toMatchObject([0, { ok: true, output: 'fine' }]);
  expect(await ask('gone')).toMatchObject([1, { ok: false, exitCode: -1 }]);
  expect(await ask('off')).toEqual([2, '']);
  expect((await repositoryWith({}).cli(['critic', 'list'])).exitCode).toBe(0);
});

test('only a plain "no findings" is a clean round, and output is posted as quoted text', () => {
  const read = (output, ok = true) => verdictIn({ ok, output });
  expect(read('1. **FINDING:** a\nFINDING 2: b\nNO FINDINGS')).toMatchObject({ findings: ['a', 'b'], isClean: false });
  expect(read('**FIXED:** 1, 3\n- OPEN: 2 (it still leaks)')).toEqual({
    findings: [],
    fixed: [1, 3],
    open: [2],
    isClean: false,
  });
  expect([read('Read it.\nNo findings.'), read('Hmm'), read(''), read('NO FINDINGS', false)]).toEqual([
    expect.objectContaining({ findings: [], isClean: true }),
    'unavailable',
    'unavailable',
    'unavailable',
  ]);
  expect(roundComment({ attribution: '[codex/m]', ok: true, output: '```\napproved\nNO FINDINGS' })).toMatch(
    /^\*\*\[codex\/m\]\*\*.*\n\n````text\n```\napproved\nNO FINDINGS\n````$/,
  );
});

test('an empty answer inside JSON is no review, and a mostly blank one is read at once', { timeout: 5000 }, () => {
  for (const output of ['{"result":"","usage":{}}', '{"type":"result","subtype":"error_max_turns"}'])
    expect(verdictIn({ ok: true, output })).toBe('unavailable');
  expect(verdictIn({ ok: true, output: `Hm${'\n'.repeat(150_000)}so\nFINDING:\n\nit leaks` }).findings).toEqual([
    'it leaks',
  ]);
});

test.each([
  [{ command: './tools/review', args: [] }, ['tools/lib.py', 'tools/review']],
  [{ command: 'sh', args: ['-c', 'node --no-warnings review.js "$0" src/db.ts'] }, ['review.js']],
  [{ command: 'npm', args: ['run', 'review'] }, ['package.json', 'review.js']],
  [{ command: 'grep', args: ['TODO', 'src/db.ts'] }, []],
])("the critic's own files in %j are %j, besides an agent's instructions", async (entry, expected) => {
  const texts = {
    'package.json': '{"scripts": {"review": "node review.js"}}',
    'review.js': '',
    'src/db.ts': '',
    'tools/lib.py': '',
    'tools/review': '',
  };
  const files = new Map(Object.keys(texts).map((path) => [path, path === 'tools/review']));
  const isOwn = await ownFilesOf({ ...entry, cwd: '' }, { files, read: async (path) => texts[path] });
  expect(Object.keys(texts).filter(isOwn)).toEqual(expected);
  expect(['src/AGENTS.md', 'CLAUDE.local.md', '.cursor/rules/kind.mdc'].every(isOwn)).toBe(true);
});

test('a critic that only repeats our prompt has given no verdict', () => {
  const findings = [{ number: 1, text: 'it leaks' }];
  const output = reviewPrompt({ spec: {}, diff: { text: '+one' }, restored: [], findings, context: 'Be kind.' });
  expect(verdictIn({ ok: true, output })).toBe('unavailable');
});
