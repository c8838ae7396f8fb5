import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { LABEL } from '../../support/stack.ts';
import { watchIssue } from '../../support/ticket.ts';
import { until } from '../../support/until.ts';
import { type AgentStack, startAgentStack } from './real-agents.ts';

/** What both real agents must do. The tests share one session, in order. Returns it for a harness's own tests. */
export function sessionSuite(harness: 'claude' | 'codex') {
  let stack: AgentStack;
  let issue: ReturnType<AgentStack['repo']['openIssue']>;
  beforeAll(async () => {
    stack = await startAgentStack(harness);
    issue = stack.repo.openIssue({ labels: [LABEL], body: 'The first task.' });
  });
  afterAll(() => stack.close());

  const numbered = (word: string, count: number) => Array.from({ length: count }, (_, index) => `(${word} ${index})`);
  const heard = (word: string) =>
    stack.model.requests.flatMap(({ news }) => news.match(new RegExp(`\\(${word} \\d+\\)`, 'g')) ?? []);

  test('it starts with no dialog in a fresh worktree, and a comment made meanwhile waits for it', async () => {
    await issue.comment('the-loop start');
    await issue.comment('(early 0)');
    await stack.told(issue, '(early 0)');
    await stack.settled(issue);
    expect(stack.model.requests[0].news).toContain('The first task.');
    expect(heard('early')).toEqual(['(early 0)']);
    const session = await stack.session(issue.ref);
    expect(session).toMatchObject({ cwd: expect.stringContaining('.worktrees'), degraded: null });
    expect(stack.events('dispatch.failed')).toEqual([]);
    expect(existsSync(join(stack.home, '.claude', 'settings.json'))).toBe(false);
    expect(readFileSync(join(stack.home, '.codex', 'config.toml'), 'utf8')).not.toMatch(/hooks|projects/);
  });

  test('50 comments of 50 reach the model once and in order', async () => {
    for (const [index, text] of numbered('comment', 50).entries()) {
      await issue.comment(text);
      // Some arrive alone, some right behind a receipt, and some in a heap.
      if (index % 5 < 2) await stack.told(issue, text);
    }
    await stack.told(issue, '(comment 49)');
    await stack.settled(issue);
    expect(heard('comment')).toEqual(numbered('comment', 50));
  });

  test('none of 20 comments approves an open permission dialog, and the ticket is told once', async () => {
    const file = join((await stack.session(issue.ref)).cwd, 'approved');
    await issue.comment(`MOCK-APPROVE[touch ${file}]`);
    await stack.sessionIs(issue, 'waiting', ({ state }) => state === 'waiting');
    for (const text of numbered('yes', 20)) await issue.comment(`y\n1\n${text}`);
    await stack.heldFor(issue, 'dialog');
    const notices = () => issue.posted().filter(({ body }) => body.includes('The agent asks for permission'));
    await until('the notice', () => notices().length > 0);
    await stack.sessionIs(issue, 'waiting with all 20', ({ state, queued }) => state === 'waiting' && queued === 20);
    expect(await stack.screen(issue)).not.toContain('(yes ');

    await stack.type(issue, 'Escape');
    await stack.told(issue, '(yes 19)');
    await stack.settled(issue);
    expect(existsSync(file)).toBe(false);
    expect(heard('yes')).toEqual(numbered('yes', 20));
    expect(notices().map(({ body }) => body)).toEqual([expect.stringContaining('touch <checkout>/approved')]);
    await watchIssue(issue).shows('was answered in the terminal');
    expect(issue.posted().filter(({ body }) => body.includes('answers no request'))).toHaveLength(1);
  });

  test.each(['fix the auth', '!'])('the draft "%s" survives, and is not joined to a comment', async (draft) => {
    await stack.type(issue, '-l', draft);
    await stack.shows(issue, draft === '!' ? /^!\s*$/m : /fix the auth/);
    const text = `(behind ${draft.length})`;
    await issue.comment(text);
    await stack.heldFor(issue, 'draft');
    expect(await stack.screen(issue)).not.toContain(text);
    await stack.type(issue, '-N', String(draft.length), 'BSpace');
    await stack.told(issue, text);
    await stack.settled(issue);
    expect(stack.model.timesTold('fix the auth')).toBe(0);
  });

  test('a comment runs nothing and attaches nothing', async () => {
    const { harnessSessionId, cwd } = await stack.session(issue.ref);
    const file = join(cwd, 'ran');
    for (const folder of [cwd, ...stack.agentHomes()]) writeFileSync(join(folder, 'notes.txt'), 'private notes');
    const mentions = ['see @~/notes.txt', 'see @notes.txt#L1.', 'see @./notes.txt)', '(@notes.txt) `npm i @scope/pkg`'];
    for (const text of [`!touch ${file}`, '/clear', ...mentions, 'ends in \\', `語${'🎉日本'.repeat(20_000)}`]) {
      await issue.comment(text);
      await stack.told(issue, JSON.stringify(text.replace('see @', '')).slice(1, -1));
      await stack.settled(issue);
    }
    expect(existsSync(file)).toBe(false);
    expect(stack.model.timesTold('private notes')).toBe(0);
    expect(await stack.session(issue.ref)).toMatchObject({ harnessSessionId });
  });

  test('after kill-session it resumes with its earlier turns', async () => {
    await stack.killSession(issue);
    await stack.sessionIs(issue, 'dead', ({ status }) => status === 'dead');
    await issue.comment('(resumed 0)');
    await stack.told(issue, '(resumed 0)');
    await stack.settled(issue);
    const { history, news } = stack.model.requests.at(-1);
    expect(history).toMatch(/The first task\.[\s\S]*\(comment 0\)[\s\S]*\(resumed 0\)/);
    expect(news).not.toContain('The first task.');
    await stack.logged('session.respawned');
    expect(stack.events('session.respawned')).toMatchObject([{ resumed: true }]);
  });

  test('a usage limit is a state of its own: one notice, messages held, and work goes on', async () => {
    stack.model.limited = true;
    await issue.comment('(limited 0)');
    await stack.sessionIs(issue, 'usage-limited', ({ state }) => state === 'usage-limited');
    await issue.comment('(limited 1)');
    await stack.heldFor(issue, 'usage-limit');
    await stack.shows(issue, /Carry on from where you were/);
    stack.model.limited = false;
    await stack.told(issue, '(limited 1)');
    await stack.settled(issue);
    expect(heard('limited')).toEqual(['(limited 0)', '(limited 1)']);
    const notices = () => issue.posted().filter(({ body }) => body.includes('usage limit'));
    await until('the notice', () => notices().length > 0);
    expect(notices()).toHaveLength(1);
  });

  test('a turn that the model refuses is told on the ticket, and the next comment takes it up', async () => {
    const notices = () => issue.posted().filter(({ body }) => body.includes('stopped at an error'));
    const needs = async () => (await stack.api('/attention')).body.map(({ kind }) => kind);
    stack.model.signedOut = true;
    await issue.comment('(refused 0)');
    await until('the notice', () => notices().length > 0);
    expect(await needs()).toContain('turn-failed');
    stack.model.signedOut = false;
    await issue.comment('(refused 1)');
    await stack.told(issue, '(refused 1)');
    await stack.settled(issue);
    expect(heard('refused')).toEqual(['(refused 0)', '(refused 1)']);
    expect(await needs()).not.toContain('turn-failed');
    const kind = { claude: 'authentication_failed', codex: 'http_401' }[harness];
    expect(notices().map(({ body }) => body)).toEqual([expect.stringContaining(`(\`${kind}\`)`)]);
  });

  test('it follows the conversation through /clear', async () => {
    const before = (await stack.session(issue.ref)).harnessSessionId;
    await stack.type(issue, '-l', '/clear');
    await stack.shows(issue, /^.\s\/clear/m);
    await stack.type(issue, 'Enter');
    await issue.comment('(cleared 0)');
    await stack.told(issue, '(cleared 0)');
    await stack.settled(issue);
    expect((await stack.session(issue.ref)).harnessSessionId).not.toBe(before);
  });

  test('a first-run dialog is left for a person, and messages wait behind it', async () => {
    const untrusting = await startAgentStack(harness, { harnessTrust: { enabled: false } });
    try {
      const other = untrusting.repo.openIssue({ labels: [LABEL] });
      await other.comment('the-loop start');
      await other.comment('(patient 0)');
      await until('the notice', () => other.posted().some(({ body }) => body.includes('first-run dialog')));
      await untrusting.shows(other, /trust/i);
      expect(untrusting.model.requests).toEqual([]);
      if (harness === 'claude') {
        await untrusting.type(other, 'Down');
        await untrusting.shows(other, /❯.*Yes/);
      }
      await untrusting.type(other, 'Enter');
      await untrusting.told(other, '(patient 0)');
    } finally {
      await untrusting.close();
    }
  });

  return () => ({ stack, issue, heard });
}
