import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { createStore } from '../../libs/store/store.ts';
import { outcomeOf } from '../admin/operator-cli.ts';
import { freePort } from '../support/free-port.ts';
import { createOrigin } from '../support/git.ts';
import { ADMIN_TOKEN, createStack, LABEL, type Stack, WEBHOOK_SECRET } from '../support/stack.ts';
import { privateTmux } from '../support/tmux.ts';
import { until } from '../support/until.ts';

// Two runners, each with its own tmux server and workspace, and two of every other replicable service.
// The tests run in order, on the same six sessions.

let stack: Stack;
let southTmux: ReturnType<typeof privateTmux>;
let repo: Stack['repo'];
let issues: ReturnType<Stack['repo']['openIssue']>[];
let webhookUrls: string[];
const startSouth = () =>
  stack.services.start('tmux-runner#2', {
    THE_LOOP_RUNNER_NAME: 'south',
    THE_LOOP_CLI_CONFIG: join(stack.dir, 'south.yaml'),
  });

beforeAll(async () => {
  stack = await createStack({
    mode: 'services',
    config: { runner: { name: 'north' }, routing: { spawnWorkdir: undefined, waitNoticeSeconds: 2 } },
  });
  southTmux = privateTmux(join(stack.dir, 'south'));
  const [south, port] = [parse(readFileSync(stack.configFile, 'utf8')), await freePort()];
  south.state.root = join(stack.dir, 'south');
  south.routing.tmux.socket = southTmux.socket;
  south.webhooks.ghWebhook.port = port;
  writeFileSync(join(stack.dir, 'south.yaml'), stringify(south));
  webhookUrls = [stack.webhookUrl, `http://127.0.0.1:${port}/gh-webhook`];
  repo = stack.github.createRepo('acme/cloned', { cloneUrl: await createOrigin(stack.dir) });
  await Promise.all([
    stack.start(),
    startSouth(),
    stack.services.start('ingest#2', { THE_LOOP_CLI_CONFIG: join(stack.dir, 'south.yaml') }),
    stack.services.start('dispatcher#2'),
    stack.services.start('notifier#2'),
  ]);
  await until('both runners', async () => (await stack.api('/runners')).body.length === 2);
}, 120_000);
afterAll(async () => {
  await stack.services.killAll();
  await southTmux.stop();
  await stack.close();
});

const run = (...args: string[]) => outcomeOf(stack, args);
const on = async (runner: string) => {
  const { body } = await stack.api('/sessions');
  return issues.filter(({ ref }) => body.some((session) => session.ref === ref && session.runner === runner));
};
/** Both ingest replicas get every comment. */
async function say(issue, text: string) {
  const { delivery, comment } = await issue.comment(text, { webhook: false });
  const sent = webhookUrls.map((url) => {
    stack.github.sendWebhooksTo(url, WEBHOOK_SECRET);
    return stack.github.deliver(delivery, { untilAccepted: true });
  });
  await Promise.all(sent);
  return comment;
}
const delivered = (comment) => stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
const heard = (issue) => stack.agents.text(issue.ref).match(/\(note \d+\)/g);
const isRunning = (pid: number) => {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
};

test('simultaneous starts are spread evenly, and replicas repeat no message and no notice', async () => {
  issues = Array.from({ length: 6 }, () => repo.openIssue({ labels: [LABEL] }));
  await Promise.all(issues.map(async (issue) => delivered(await say(issue, 'the-loop start'))));
  expect(JSON.parse((await stack.cli(['runners', 'list', '--format', 'json'])).stdout)).toMatchObject(
    ['north', 'south'].map((name) => ({ name, state: 'running', sessions: 3, liveAgents: 3 })),
  );
  for (const issue of await on('south'))
    expect(await southTmux.sessions()).toContain((await stack.session(issue.ref)).tmuxTarget);

  await Promise.all(
    issues.map(async (issue) => {
      for (const note of [1, 2, 3]) await say(issue, `(note ${note})`);
      await stack.received(issue.ref, '(note 3)');
      await stack.logged('session.announced', { work_item: issue.ref });
    }),
  );
  for (const issue of issues) {
    expect(heard(issue)).toEqual(['(note 1)', '(note 2)', '(note 3)']);
    expect(stack.agents.starts(issue.ref)).toHaveLength(1);
    expect(issue.posted().filter(({ body }) => body.includes('attach -t'))).not.toEqual([]);
    expect(new Set(issue.posted().map(({ body }) => body)).size).toBe(issue.posted().length);
  }
});

test('metrics have the shared GitHub quota, and Bull Board has every lane of every runner', async () => {
  const redis = new Redis(stack.redis.url);
  await createStore(redis).rateLimits.recordQuota('github', {
    remaining: 4321,
    limit: 5000,
    resetAt: Date.now() + 3_600_000,
  });
  redis.disconnect();
  const get = (path) => fetch(stack.adminUrl + path, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
  expect(await (await get('/metrics')).text()).toContain('the_loop_github_quota_remaining 4321');
  expect((await (await get('/queues/api/queues')).json()).queues.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['pulls', 'checks', 'alerts', 'outbox-north', 'outbox-south']),
  );
});

test('a second host is refused the name of a running runner', async () => {
  const env = { THE_LOOP_CLI_CONFIG: join(stack.dir, 'south.yaml') };
  expect(await stack.cli(['runner'], { env, timeout: 20_000 })).toMatchObject({
    exitCode: 2,
    stdout: expect.stringMatching(/north.*another host.*runner\.name/),
  });
});

test('a draining runner keeps its sessions and gets no new one, until that is undone', async () => {
  expect(await run('runners', 'drain', 'west')).toMatch(/^1: .*no runner "west"; known: north, south/);
  expect(await run('runners', 'drain', 'north')).toMatch(/^0: .*keeps 3 open sessions/s);
  expect(await run('status')).toMatch(
    /^0: .*runner north +running +open sessions: 3; draining\nrunner south +running/s,
  );
  const [southern] = await on('south');
  expect(await run('sessions', 'move', southern.ref)).toMatch(/^1: .*no other runner/);
  const late = await stack.startIssue({}, repo);
  expect((await stack.session(late.ref)).runner).toBe('south');
  expect(await run('runners', 'drain', 'north', '--undo')).toMatch(/^0: north: takes new sessions/);
  expect((await stack.session((await stack.startIssue({}, repo)).ref)).runner).toBe('north');
  await stack.logged('runner.drained', { runner: 'north' });
});

test('a move is refused over unsaved work; forced, it leaves the work and briefs a new agent', async () => {
  const [issue] = await on('north');
  const { cwd, tmuxTarget } = await stack.session(issue.ref);
  writeFileSync(join(cwd, 'draft.txt'), 'unsaved');
  expect(await run('sessions', 'move', issue.ref)).toMatch(/^1: .*unsaved work.*--force/s);
  await stack.tmux.run('new-window', '-d', '-t', `=${tmuxTarget}:`, 'cat');
  expect(await run('sessions', 'move', issue.ref, '--force')).toMatch(/^0: .*moved from north to south.*awake/s);
  await until('the new briefing', () => heard(issue).length === 6);
  const [before, after] = stack.agents.starts(issue.ref);
  expect([isRunning(before.pid), after.resumed, existsSync(join(cwd, 'draft.txt'))]).toEqual([false, false, true]);
  expect(after.cwd).toContain(join(stack.dir, 'south'));
  // A person's own window outlives the agent's.
  const names = (await stack.tmux.sessions()).filter((name) => name.endsWith(tmuxTarget));
  expect(names).toEqual([expect.stringMatching(/^left-/)]);
  expect(await run('sessions', 'attach', issue.ref)).toMatch(/^1: .*runs on south/);
});

test('comments written during a move reach the new agent once each, in order', async () => {
  const [issue] = await on('north');
  const { tmuxTarget } = await stack.session(issue.ref);
  const comments = [];
  const moving = stack.api('/sessions/move', { ref: issue.ref, to: 'south' });
  for (let note = 4; note <= 20; note++) comments.push(await say(issue, `(note ${note})`));
  expect((await moving).body.exitCode).toBe(0);
  await delivered(await say(issue, '(note 21)'));
  await stack.received(issue.ref, '(note 21)');
  for (const { nodeId } of comments) expect(stack.events('dispatch.succeeded', { comment_id: nodeId })).toHaveLength(1);
  // It is retold what the old agent had, and sent the rest.
  const { run } = stack.agents.starts(issue.ref)[1];
  const texts = stack.agents.submits(issue.ref).flatMap((submit) => (submit.run === run ? submit.text : []));
  const notes = texts
    .join()
    .match(/(?<=\(note )\d+/g)
    .map(Number);
  expect(notes).toEqual(Array.from({ length: notes.length }, (_, index) => 22 - notes.length + index));
  expect(new Set(heard(issue)).size).toBe(21);
  expect(await stack.tmux.sessions()).not.toContain(tmuxTarget);
});

test('messages for an absent runner are held, shown and told once; a move or its return delivers them', async () => {
  const [moved, kept, restarted] = (await on('south')).filter(({ ref }) => stack.agents.starts(ref).length === 1);
  await stack.services.kill('tmux-runner#2', 'SIGTERM');
  const told = (issue) => issue.posted().filter(({ body }) => body.includes('runner that hosts'));
  for (const issue of [moved, kept]) for (const note of [4, 5]) await say(issue, `(note ${note})`);
  await until('both notices', () => told(moved).length > 0 && told(kept).length > 0);
  expect(await stack.session(kept.ref)).toMatchObject({ queued: 2, held: { reason: 'runner-away' } });
  expect(await run('status')).toMatch(/^1: .*runner south +not-running/s);
  expect(await run('sessions', 'move', moved.ref)).toMatch(/^1: .*may hold unsaved work/);
  expect(await run('sessions', 'move', moved.ref, '--force')).toMatch(/^0: .*moved from south to north/);
  await stack.received(moved.ref, '(note 5)');

  // A new start is a new session, and is retold nothing. The old one's agent is remembered even through a reset.
  await say(restarted, 'the-loop stop');
  await stack.logged('control.command', { work_item: restarted.ref, command: 'stop' });
  await delivered(await say(restarted, 'the-loop start'));
  await until('the new briefing', () => heard(restarted).length > 3);
  expect(stack.agents.text(restarted.ref)).not.toContain('Redelivered');
  expect((await stack.api('/sessions/reset', { ref: restarted.ref })).body.exitCode).toBe(0);

  await startSouth();
  await stack.received(kept.ref, '(note 5)');
  for (const { ref } of [moved, restarted]) {
    const [{ pid }] = stack.agents.starts(ref);
    await until(`the stranded agent of ${ref} to end`, () => !isRunning(pid));
  }
  for (const issue of [moved, kept]) {
    expect(heard(issue).filter((note) => /[45]/.test(note))).toEqual(['(note 4)', '(note 5)']);
    expect(told(issue)).toHaveLength(1);
  }
  expect(stack.agents.starts(kept.ref)).toHaveLength(1);

  expect(await run('sessions', 'move', moved.ref)).toMatch(/^0: .*moved from north to south.*awake/s);
  await delivered(await say(moved, '(note 6)'));
});
