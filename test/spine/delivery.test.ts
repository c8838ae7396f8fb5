import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { LABEL, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack();
});
afterAll(async () => {
  const buffers = await stack.tmux.buffers();
  await stack.close();
  expect(buffers).toEqual([]);
});

const pasted = (ref: string) => stack.agents.submits(ref).filter(({ via }) => via === 'terminal');
const tmuxName = async (ref: string) => (await stack.session(ref)).tmuxTarget;

describe.concurrent('a comment arrives as one whole message', () => {
  test('while the pane is in copy mode and a read-only client watches', async () => {
    const issue = await stack.startIssue();
    const name = await tmuxName(issue.ref);
    await stack.tmux.run('copy-mode', '-t', `=${name}:`);
    const detach = await stack.tmux.attachReadOnly(name);
    await issue.comment('first line\nsecond line');
    await stack.received(issue.ref, 'first line\nsecond line');
    await detach();
    expect(pasted(issue.ref)).toMatchObject([{ bracketed: true }]);
  });

  test('when it tries to end the paste and press Enter', async () => {
    const issue = await stack.startIssue();
    await issue.comment('before\x1b[201~\rafter\x03\x1b[200~ end');
    await stack.received(issue.ref, 'before\nafter end');
    expect(pasted(issue.ref)).toHaveLength(1);
    await stack.logged('routing.text_removed', { work_item: issue.ref });
  });

  test('when it looks like a command, an attachment or a continued line', async () => {
    const issue = await stack.startIssue();
    for (const text of ['!touch x', '/clear', 'read @~/notes.txt', 'ends in \\', '$HOME ~ "q" #{pane_id} ; { } %end']) {
      await issue.comment(text);
      await stack.received(issue.ref, `\n${text.replace('@', '\\@')}\n`);
    }
    for (const { text } of pasted(issue.ref)) {
      expect(text).toMatch(new RegExp(`^\\[the-loop\\] ${issue.ref} [^]*\\[the-loop\\] end of \\w+$`));
    }
  });

  test('when it is 65,536 characters of Japanese and emoji', async () => {
    const issue = await stack.startIssue();
    const text = '日本語👩‍💻。🎉'.repeat(8192);
    await issue.comment(text);
    await stack.received(issue.ref, text);
    expect(pasted(issue.ref)).toHaveLength(1);
  });

  test('in the pane of the agent, when someone has opened a shell beside it', async () => {
    const issue = await stack.startIssue();
    const name = await tmuxName(issue.ref);
    await stack.tmux.run('split-window', '-t', `=${name}:`, 'sh');
    await issue.comment('for the agent');
    await stack.received(issue.ref, 'for the agent');
    expect(await stack.tmux.screen(name)).not.toContain('for the agent');
  });
});

describe.concurrent('each work item has its own agent', () => {
  test('item 1 is started, messaged and stopped without touching item 15', async () => {
    const repo = stack.github.createRepo('acme/prefix');
    const fifteen = await stack.startIssue({ number: 15 }, repo);
    const one = await stack.startIssue({ number: 1 }, repo);
    await stack.tmux.run('kill-session', '-t', '=loop-github-acme-prefix-1');
    await one.comment('for one');
    await stack.received(one.ref, 'for one');
    await one.comment('the-loop cleanup');
    await stack.logged('session.closed', { work_item: one.ref });
    await fifteen.comment('for fifteen');
    await stack.received(fifteen.ref, 'for fifteen');
    expect(stack.agents.text(fifteen.ref)).not.toContain('for one');
    expect(stack.agents.starts(fifteen.ref)).toHaveLength(1);
  });

  test('two repositories with one slug get two sessions, and simultaneous comments do not cross', async () => {
    const issues = await Promise.all(
      ['a-b/c', 'a/b-c'].map((name) => stack.startIssue({ number: 7 }, stack.github.createRepo(name))),
    );
    const names = (await Promise.all(issues.map(({ ref }) => tmuxName(ref)))).sort();
    expect(names).toEqual(['loop-github-a-b-c-7', expect.stringMatching(/^loop-github-a-b-c-7-\w{6}$/)]);
    await Promise.all(issues.map((issue, index) => issue.comment(`secret ${index}`)));
    for (const [index, { ref }] of issues.entries()) {
      await stack.received(ref, `secret ${index}`);
      expect(stack.agents.text(ref)).not.toContain(`secret ${1 - index}`);
    }
  });

  test('a dot in the name gives the same tmux name in the record, the announcement and tmux', async () => {
    const issue = await stack.startIssue({}, stack.github.createRepo('acme/web.js'));
    const name = `loop-github-acme-web_js-${issue.number}`;
    expect(await tmuxName(issue.ref)).toBe(name);
    expect(await stack.tmux.sessions()).toContain(name);
    expect((await until('the announcement', () => issue.posted()[0])).body).toContain(`attach -t ${name}\n`);
  });
});

test('comments made while the agent starts follow its briefing, once', async () => {
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  for (const text of ['before the start', 'the-loop start', 'after one', 'after two']) await issue.comment(text);
  await stack.received(issue.ref, 'after two');
  const [briefing] = stack.agents.submits(issue.ref);
  expect(briefing.text).toContain('before the start');
  expect(briefing.text).not.toContain('after one');
  expect(stack.agents.text(issue.ref).match(/before the start|after \w+\n/g)).toEqual([
    'before the start',
    'after one\n',
    'after two\n',
  ]);
});

test('a closed session leaves none of its files behind', async () => {
  const runFolders = () => readdirSync(join(stack.stateRoot, 'agents'));
  const before = runFolders();
  const issue = await stack.startIssue();
  expect(runFolders()).toHaveLength(before.length + 1);
  await issue.comment('the-loop stop');
  await until('the folder to go', () => runFolders().length === before.length);
});
