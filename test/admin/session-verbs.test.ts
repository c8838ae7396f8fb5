import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createOrigin } from '../support/git.ts';
import { type Stack, startStack } from '../support/stack.ts';
import { privateTmux } from '../support/tmux.ts';
import { until } from '../support/until.ts';
import { CLI, outcomeOf } from './operator-cli.ts';

let stack: Stack;
let repo: Stack['repo'];
let terminals: ReturnType<typeof privateTmux>;
let token: string;
beforeAll(async () => {
  stack = await startStack({
    config: { routing: { spawnWorkdir: undefined }, budgets: { perItem: { turns: 4 } } },
    env: { THE_LOOP_ADMIN_TOKEN: undefined },
  });
  repo = stack.github.createRepo('acme/cloned', { cloneUrl: await createOrigin(stack.dir) });
  terminals = privateTmux(join(stack.dir, 'terminals'));
  token = (await stack.cli(['token', 'show'])).stdout;
});
afterAll(async () => {
  await terminals.stop();
  await stack.close();
});

const run = (...args: string[]) => outcomeOf(stack, args);
const get = async (path: string) => (await stack.api(path, undefined, token)).body;
const session = ({ ref }) => get(`/sessions/one?ref=${encodeURIComponent(ref)}`);
const metrics = (bearer = token) =>
  fetch(`${stack.adminUrl}/metrics`, { headers: { authorization: `Bearer ${bearer}` } });

/** Runs `sessions attach` in a terminal of its own, and gives the mode that tmux has the client in. */
async function attach(issue, ...flags: string[]) {
  const env = ['HOME', 'THE_LOOP_CLI_CONFIG'].map((name) => `${name}=${stack.env[name]}`);
  const command = ['env', ...env, process.execPath, CLI, 'sessions', 'attach', issue.ref, ...flags];
  const tty = await terminals.run('new-session', '-d', '-PF', '#{pane_tty}', ...command);
  const target = `=${(await session(issue)).tmuxTarget}`;
  return until('the client', async () => {
    const clients = await stack.tmux.run('list-clients', '-t', target, '-F', '#{client_tty} #{client_readonly}');
    return clients.includes(`${tty} 1`) ? 'read-only' : clients.includes(`${tty} 0`) && 'writable';
  });
}

test.concurrent('show, attach, link-pr, stop and cleanup act on one session', async () => {
  const issue = await stack.startIssue({ title: 'Totals \u001b]0;are\u0007 wrong' }, repo);
  const [pull, { cwd }] = [repo.openPull(), await session(issue)];
  expect(await Promise.all([attach(issue), attach(issue, '--read-only')])).toEqual(['writable', 'read-only']);
  expect(await run('sessions', 'link-pr', issue.ref, '--pull-request', `${pull.number}`)).toMatch(/^0: .*linked/);
  const shown = await run('sessions', 'show', issue.url);
  expect(shown).toMatch(new RegExp(`^0: .*Status +active.*Pull requests +${pull.ref}`, 's'));
  expect(shown).not.toContain('\u001b');
  expect(await session(pull)).toMatchObject({ ref: issue.ref });
  await pull.comment('a word on the pull request');
  await stack.received(issue.ref, 'a word on the pull request');

  writeFileSync(join(cwd, 'draft.txt'), 'unsaved');
  expect(await run('sessions', 'stop', issue.ref)).toMatch(/^0: .*stopped.*kept the checkout/s);
  // The runner's last reports may still move `updatedAt` and `usage`.
  const stopped = { ref: issue.ref, url: issue.url, sessionStatus: 'closed', control: { command: 'stop' } };
  expect((await get('/work-items')).find(({ ref }) => ref === issue.ref)).toMatchObject(stopped);
  expect(await get(`/work-items/one?ref=${encodeURIComponent(issue.ref)}`)).toMatchObject(stopped);
  expect(await run('sessions', 'cleanup', issue.ref)).toMatch(/^0: .*set aside.*unsaved work/s);
  expect(existsSync(cwd)).toBe(false);
});

test.concurrent("a session's token is good for its own verbs on its own work item only", async () => {
  const [own, other] = await Promise.all([stack.startIssue({}, repo), stack.startIssue({}, repo)]);
  const env = await stack.variablesOf(own.ref);
  const asAgent = (...args: string[]) => outcomeOf(stack, args, { env });
  const refused = (text: string) => expect.stringMatching(new RegExp(`^1: .*${text}`));
  expect(
    await Promise.all([
      asAgent('sessions', 'link-pr', '--pull-request', `#${repo.openPull().number}`),
      asAgent('sessions', 'show', other.ref),
      asAgent('sessions', 'reset', own.ref),
      asAgent('token', 'show'),
    ]),
  ).toEqual([
    expect.stringContaining(`0: ${own.ref}: linked`),
    ...['its own work item', 'own verbs', 'not shown'].map(refused),
  ]);
  expect((await metrics(env.THE_LOOP_SESSION_TOKEN)).status).toBe(403);
});

test.concurrent('usage is reported, and a budget pause is named until a resume ends it', async () => {
  const issue = await stack.startIssue({}, repo);
  for (const turn of [2, 3, 4]) {
    const { comment } = await issue.comment(`turn ${turn}`);
    await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
  }
  await stack.logged('budget.exceeded', { work_item: issue.ref });
  expect(await run('sessions', 'show', issue.ref)).toMatch(/Status +paused.*Held +.*limit of its budget/s);
  const { comment } = await issue.comment('one more');
  await stack.logged('dispatch.queued', { comment_id: comment.nodeId });
  expect(await get('/attention')).toContainEqual(expect.objectContaining({ workItem: issue.ref, kind: 'over-budget' }));
  expect(await run('explain', comment.url)).toMatch(/budget.*grants the same allowance/s);
  expect(await run('usage', '--work-item', issue.url, '--days', '2')).toMatch(
    new RegExp(`^0: Work item .*\n${issue.ref} +4( +0){5} +-\nTotal in the last 2 days +4 `),
  );
  expect(await run('usage', '--days', 'week')).toMatch(/^2: .*--days takes a whole number from 1 to 3660/);
  const { stdout } = await stack.cli(['usage', '--by', 'repository', '--format', 'json']);
  expect(JSON.parse(stdout).rows).toMatchObject([{ name: 'acme/cloned' }]);
  const text = await (await metrics()).text();
  expect(text).toContain(`the_loop_usage_turns_by_item{item="${issue.ref}"} 4`);
  expect(text).toContain('the_loop_sessions_over_budget 1');
  expect(await run('sessions', 'resume', issue.ref)).toMatch(/^0: .*resumed/);
  await stack.received(issue.ref, 'one more');
});

test.concurrent('init --repo writes its file once, init --compose needs our clone, and events --types lists the catalogue', async () => {
  const cwd = join(stack.dir, 'clone');
  await execa('git', ['init', cwd]);
  const written = /^0: Wrote (.*)\.\n/.exec(await outcomeOf(stack, ['init', '--repo'], { cwd }))[1];
  writeFileSync(written, 'edited');
  expect(await outcomeOf(stack, ['init', '--repo'], { cwd })).toMatch(/^0: .*left alone/);
  expect([written.startsWith(cwd), readFileSync(written, 'utf8')]).toEqual([true, 'edited']);
  expect(await run('init', '--compose')).toMatch(/^2: .*(docker-compose.yml|Linux host)/);
  expect(await run('events', '--types')).toMatch(/^0: .*session\.reset +.*An operator reset/s);
});

test('a shorter idle time reaches agents that are idle already, and attach wakes a hibernated one', async () => {
  const issue = await stack.startIssue({}, repo);
  stack.configure({ routing: { hibernateAfterSeconds: 0.2 } });
  await until('every agent to hibernate', async () =>
    (await get('/sessions')).every(({ state }) => state === 'hibernated' || state === 'closed'),
  );
  expect((await get(`/explain?target=${encodeURIComponent(issue.ref)}`)).summary).toMatch(/hibernated.*wakes it/);
  expect(await attach(issue)).toBe('writable');
  await until('the resumed agent', () => stack.agents.starts(issue.ref)[1]?.resumed);
});

test('a rotated token replaces the old one, and is not logged', async () => {
  const old = token;
  token = (await stack.cli(['token', 'rotate'])).stdout;
  expect([(await metrics(old)).status, (await metrics()).status]).toEqual([401, 200]);
  await stack.logged('token.rotated');
  expect(readFileSync(stack.eventLog, 'utf8')).not.toContain(token);
});

test('status names a broken config edit, and stop still finds the daemon', async () => {
  const good = readFileSync(stack.configFile, 'utf8');
  writeFileSync(stack.configFile, `${good}polling: [\n`);
  try {
    await stack.logged('config.reload_failed');
    expect(await run('status')).toMatch(/^0: service +running.*last good config stays in use: .*cli-config\.yaml/s);
    expect(await run('stop')).toMatch(/^0: service +stopped/);
    expect(await run('status')).toMatch(/^2: .*cli-config\.yaml/);
  } finally {
    writeFileSync(stack.configFile, good);
  }
});
