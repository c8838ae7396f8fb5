import { appendFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { NO_USAGE } from '../../libs/domain/usage.ts';
import { createLanes } from '../../libs/queue/lanes.ts';
import { createStore, type Store } from '../../libs/store/store.ts';
import { recordUsage } from '../../libs/store/usage-ledger.ts';
import { hookedRouting } from '../support/agent/hooked-harness.ts';
import { createOrigin } from '../support/git.ts';
import { type PrivateRedis, startRedis } from '../support/redis.ts';
import { seedWorkItems } from '../support/seed.ts';
import { ADMIN_TOKEN, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { launchChromium, openTab, screenshot, signIn } from './browser.ts';
import { inspect } from './inspect.ts';

const MARKUP = '<img src=x onerror=alert(1)><i>x</i>';
const CART =
  'export function total(lines: Line[]): number {\n  const net = sum(lines.map(withTax));\n  return withTax(net);\n}\n';
let stack: Stack;
let server: PrivateRedis;
let store: Store;
let browser: Browser;
let page: Page;
let faults: string[];
/** Claude Code's stand-in works in the second. */
let repos: Stack['repo'][];

beforeAll(async () => {
  [browser, server] = await Promise.all([launchChromium(), startRedis()]);
  store = createStore(new Redis(server.url));
  stack = await startStack({
    config: ({ logDir }) => ({
      redis: { url: server.url },
      polling: { backstopSeconds: 0 },
      routing: { spawnWorkdir: undefined, harnesses: hookedRouting(logDir).harnesses },
      repositories: {
        'acme/cart': { defaultHarness: 'claude' },
        'acme/frugal': { budgets: { perItem: { turns: 1 } } },
      },
    }),
  });
  const cloneUrl = await createOrigin(stack.dir, { files: { 'src/cart.ts': CART } });
  repos = ['store', 'cart', 'frugal'].map((name) => stack.github.createRepo(`acme/${name}`, { cloneUrl }));
  ({ page, faults } = await openTab(browser, stack.adminUrl));
  await page.goto('/');
  await signIn(page, ADMIN_TOKEN);
  await page.getByText('No sessions.').waitFor();
}, 120_000);
afterAll(async () => {
  await Promise.all([browser?.close(), stack?.close()]);
  store?.redis.disconnect();
  await server?.stop();
});
afterEach(async () => {
  expect(await page.locator('#app img, #app i, #app a[href^="javascript"]').count()).toBe(0);
  expect(faults.splice(0)).toEqual([]);
});

const see = (selector, text) => page.locator(selector).getByText(text).first().waitFor();
const press = (selector, name) => page.locator(selector).getByRole('button', { name, exact: true }).click();
const open = ({ ref }, tab = '') => page.goto(`/?${new URLSearchParams({ ref, tab })}`);
const start = (options = {}, repo = repos[0]) => stack.startIssue(options, repo);
const need = (title) => `#needs li.need:has-text("${title}")`;
const focused = () => page.evaluate('document.activeElement.id || document.activeElement.textContent');
const copiesOf = ({ ref }, text) => stack.agents.text(ref).split(text).length - 1;

/** As its runner reports it. */
async function report({ ref }, outcome) {
  const itemId = await store.refs.get(ref);
  const event = { type: 'outcome', generation: 1, outcome } as const;
  await store.write((transaction) => createLanes(store).inbox.append(transaction, itemId, event));
}
const ask = (issue, asked) => report(issue, { kind: 'asked', digest: crypto.randomUUID(), asked });
const board = (path, method = 'GET') =>
  fetch(`${stack.adminUrl}/queues/api/queues${path}`, { method, headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
const jobsOf = async (name, { ref }) =>
  (await (await board(`?activeQueue=${name}`)).json()).queues
    .find((queue) => queue.name === name)
    .jobs.filter(({ data }) => data.workItem === ref);

async function giveUpOn(issue, text) {
  const broken = join(stack.logDir, 'broken');
  writeFileSync(broken, '');
  await stack.tmux.run('kill-session', '-t', `=${(await stack.session(issue.ref)).tmuxTarget}`);
  const { comment } = await issue.comment(text);
  await stack.logged('poll.comment_failed', { comment_url: comment.url });
  rmSync(broken);
  return comment;
}

test('with nothing stored, each view says what to do', async () => {
  await see('#needs', 'Nothing needs you.');
  await inspect(page, 'empty');
  await page.getByRole('link', { name: 'Usage' }).click();
  await see('#usage', 'No usage in this period');
  await open({ ref: 'acme/store#999' });
  await see('#item-head', 'It has no session.');
  await open({ ref: MARKUP });
  await see('#item-head', 'invalid work item ref');
});

test('requests, a question and a budget pause come first, each with its remedy', async () => {
  await page.goto('/');
  const [first, second, frugal] = await Promise.all([
    start({ title: 'Upgrade the payment library' }),
    start({ title: 'Add gift cards' }),
    start({ title: 'Translate the checkout' }, repos[2]),
  ]);
  await ask(first, { kind: 'permission', text: 'Bash\ncommand: npm install payments@5' });
  const options = [
    { label: '24', description: 'months' },
    { label: '1', description: 'year' },
  ];
  await ask(second, { kind: 'question', questions: [{ question: 'When does a card expire?', options }] });
  await see(need('payment library'), 'npm install payments@5');
  await see(need('gift cards'), 'When does a card expire?');
  await see(need('Translate'), 'Over budget');
  await inspect(page, 'overview');

  await page.getByLabel('24 months').check();
  await press(need('gift cards'), 'Answer');
  await stack.logged('request.settled', { work_item: second.ref });
  await until('the chosen option', () => second.posted().some(({ body }) => /answered/.test(body)));
  await ask(first, { kind: 'permission', text: `${MARKUP}\u202e` });
  await see('#needs', `${MARKUP}\\u{202e}`);
  const allow = page.getByRole('button', { name: 'Allow', exact: true }).first();
  await allow.click({ trial: true });
  await allow.press('Enter');
  await page.getByText('payments@5').waitFor({ state: 'detached' });
  expect(await focused()).toBe('needs');
  await page.getByLabel('Reason for denying').fill('Not that.');
  await press('#needs', 'Deny');
  const decisions = () => stack.events('request.settled', { work_item: first.ref }).map(({ decision }) => decision);
  await until('both rulings', () => decisions().length === 2);
  expect(decisions()).toEqual([expect.stringMatching(/^allow/), expect.stringMatching(/^den/)]);

  await stack.api('/sessions/ask', { ref: first.ref, question: `Keep ${MARKUP} and ${ADMIN_TOKEN}?` });
  await see(need('payment library'), `Keep ${MARKUP} and [masked]?`);
  await page.getByLabel('Reply to the agent').fill('Keep both.');
  await press(need('payment library'), 'Answer');
  await stack.received(first.ref, 'Keep both.');
  await press(need('Translate'), 'Resume with a new allowance');
  await stack.logged('budget.extended', { work_item: frugal.ref });
  await see('#needs', 'Nothing needs you.');
});

test('a reply outlasts updates and a reload, and one whose answer is lost arrives once', async () => {
  const issue = await start();
  const box = page.getByLabel('Reply to the agent');
  for (const ref of [`acme/store#${issue.number}`, issue.url]) {
    await open({ ref }, 'terminal');
    await see('#item-head', 'started by maintainer');
  }
  await box.fill('Round once, ');
  await issue.comment('It only happens with a discount code.');
  await see('#terminal', 'discount code');
  await page.keyboard.type('at the end.');
  await page.getByLabel('Note it on the ticket').uncheck();
  await page.reload();
  await box.press('Control+Enter');
  await stack.received(issue.ref, 'Round once, at the end.');
  await see('#toast', 'reply queued');

  await page.getByLabel('Note it on the ticket').check();
  await page.getByLabel('with its words').check();
  await box.fill('For all to read.');
  await page.route('**/sessions/reply', (route) =>
    route
      .fetch()
      .then(() => route.fulfill({ status: 504, json: { detail: 'queued' } }))
      .catch(() => {}),
  );
  await press('.reply', 'Send');
  await see('.reply', 'Not confirmed yet');
  expect(await box.inputValue()).toBe('');
  await page.unroute('**/sessions/reply');
  await page.reload();
  await see('#toast', 'not sent twice');
  await box.fill('The last.');
  await press('.reply', 'Send');
  await stack.received(issue.ref, 'The last.');
  expect(copiesOf(issue, 'For all to read.')).toBe(1);
  const replies = () => issue.posted().filter(({ body }) => body.includes('replied'));
  await until('both notes', () => replies().length === 2);
  expect(replies().map(({ body }) => body.includes('> '))).toEqual([true, false]);

  await box.fill('\u200b');
  await press('.reply', 'Send');
  await see('#toast', 'Not sent');
  expect(await box.inputValue()).toBe('\u200b');
});

test('a double click only pauses, focus stays, and Release warns of what it sends first', async () => {
  const issue = await start({ title: 'Export orders as CSV' });
  await open(issue, 'timeline');
  await page.getByRole('button', { name: 'Pause' }).dblclick({ delay: 150 });
  await see('#item-head', 'paused');
  expect(await focused()).toBe('Pause');
  const { comment } = await issue.comment('Please add a column for the currency.');
  for (const text of ['And one for the tax.', 'Never mind.']) await issue.comment(text);
  await see('#deliveries', 'Never mind.');
  expect((await jobsOf('held', issue))[0]).toMatchObject({
    data: { link: comment.url, reason: 'paused', attempts: 0 },
  });
  await see('#timeline', 'Held, because');
  await inspect(page, 'timeline');

  await press('#deliveries', 'Release with 1 earlier…');
  await see('#confirm', 'a column for the currency');
  await inspect(page, 'confirm');
  await page.keyboard.press('Escape');
  expect(await focused()).toBe('Release with 1 earlier…');
  expect([stack.events('delivery.released'), stack.events('session.resumed', { work_item: issue.ref })]).toEqual([
    [],
    [],
  ]);
  await press('#deliveries', 'Release with 1 earlier…');
  await press('#confirm', 'Release all 2');
  await stack.received(issue.ref, 'And one for the tax.');
  await press('#deliveries li:has-text("Never mind.")', 'Drop…');
  await press('#confirm', 'Drop');
  await page.locator('#deliveries').waitFor({ state: 'detached' });
  expect(await focused()).toBe('item');
  await press('#controls', 'Resume');
  await see('#timeline', 'Held messages are released');
  expect(stack.agents.text(issue.ref)).not.toContain('Never mind.');
  expect(await page.locator('#timeline').innerText()).not.toMatch(/ordinal|harness|tmux_|\w_\w/);
});

test('a work item shows its conversation, changes and checks, in pages, and the conversation outlasts its close', async () => {
  const issue = await start({ title: 'Cart adds tax twice' }, repos[1]);
  const [{ env, session }] = stack.agents.starts(issue.ref);
  const folder = join(env.HOME, '.claude', 'projects', 'cart');
  mkdirSync(folder, { recursive: true });
  const say = (type, content) =>
    appendFileSync(
      join(folder, `${session}.jsonl`),
      `${JSON.stringify({ type, timestamp: new Date().toISOString(), message: { content } })}\n`,
    );
  function call(name, input, content, is_error = false) {
    const id = crypto.randomUUID();
    say('assistant', [{ type: 'tool_use', id, name, input }]);
    say('user', [{ type: 'tool_result', tool_use_id: id, content, is_error }]);
  }
  const { cwd } = await stack.session(issue.ref);
  say(
    'user',
    `[the-loop] ${issue.ref}\nCart adds tax twice: a cart of 100.00 comes to 144.00, and should come to 120.00.`,
  );
  call('Read', { file_path: 'src/cart.ts' }, CART);
  call('Bash', { command: 'npm test -- cart' }, 'expected 120, got 144', true);
  call('Edit', { file_path: 'src/cart.ts' }, 'Done.');
  say('assistant', 'Tax was added to each line and again to their sum. It is now added once, and a test covers it.');
  say('user', `[the-loop] ${issue.ref}\nComment by maintainer\nDoes that hold with a discount code?`);
  call('Bash', { command: 'npm test -- discount' }, '4 passed');
  say('assistant', 'Yes: the discount comes off before tax. I opened the pull request.');
  writeFileSync(join(cwd, 'src/cart.ts'), CART.replace('lines.map(withTax)', 'lines'));
  writeFileSync(
    join(cwd, 'src/cart.test.ts'),
    "test('tax is added once', () => expect(total([line(100)])).toBe(120));\n",
  );
  const steps = ['Find the cause', 'Fix it, with a test', 'Answer the review'].map((text, at) => ({
    id: `${at}`,
    text,
    status: at < 2 ? 'completed' : 'in_progress',
  }));
  await report(issue, { kind: 'planned', isWhole: true, steps });
  const pull = repos[1].openPull({ body: `Closes #${issue.number}` });
  await pull.announce();
  await stack.logged('session.pr_linked', { work_item: issue.ref });
  await pull.check('lint', 'success');
  await pull.check('browser', 'failure');

  await open(issue);
  await see('#standing', '1 failed');
  await see('#standing', '1 passed');
  await see('#conversation', 'npm test -- cart');
  expect(await page.getByText('expected 120').count()).toBe(0);
  await page.getByText('npm test -- cart').click();
  await see('#conversation', 'expected 120, got 144');
  await inspect(page, 'conversation');
  await page.getByRole('link', { name: 'changes' }).click();
  await see('.patch .added', 'const net = sum(lines);');
  await inspect(page, 'changes');

  writeFileSync(
    join(cwd, MARKUP.replace('/', '')),
    `${MARKUP} ${ADMIN_TOKEN}\n${'a line of a large file\n'.repeat(200_000)}`,
  );
  await page.reload();
  await see('.patch', `${MARKUP} [masked]`);
  expect(await page.locator('.patch div').count()).toBeLessThanOrEqual(1500);
  await press('#changes', 'Next page');
  await see('#changes', 'Page 2');
  await press('#changes', 'src/cart.ts');
  await see('.patch .removed', 'withTax');

  for (let round = 0; round < 500; round++) call('Read', { file_path: `file-${round}.ts` }, 'x'.repeat(10_000));
  await report(issue, { kind: 'planned', isWhole: true, steps: [{ id: '0', text: MARKUP, status: 'pending' }] });
  await open(issue);
  await see('#standing', MARKUP);
  await see('#conversation', 'file-499.ts');
  const calls = () => page.locator('.call').count();
  const shown = await calls();
  expect(shown).toBeLessThan(40);
  await press('#conversation', 'Load earlier');
  await until('earlier calls', async () => (await calls()) > shown);
  say('user', MARKUP);
  say('assistant', `${MARKUP} ${ADMIN_TOKEN}`);
  call(MARKUP, { [MARKUP]: MARKUP }, `result ${MARKUP}`);
  await page.locator('.call summary', { hasText: MARKUP }).click();
  await see('#conversation', `result ${MARKUP}`);

  await issue.close();
  await stack.logged('session.closed', { work_item: issue.ref });
  await page.reload();
  await see('#conversation', `${MARKUP} [masked]`);
  const { stdout } = await stack.cli(['sessions', 'log', issue.ref]);
  expect(stdout).toMatch(/comes to 144.*^> Read file-0\.ts$.*file-499.*\[masked\]/ms);
}, 180_000);

test('the terminal is in colour, wraps long lines, and keeps the last words of a crashed agent', async () => {
  const issue = await start({ title: 'Speed up search' });
  await open(issue, 'terminal');
  const tty = await stack.tmux.run(
    'display-message',
    '-p',
    '-t',
    `=${(await stack.session(issue.ref)).tmuxTarget}:`,
    '#{pane_tty}',
  );
  writeFileSync(
    tty.trim(),
    `\r\n\x1b[32m12 passed\x1b[0m \x1b[31m1 failed\x1b[0m ${MARKUP}\r\n${'long '.repeat(100)}to its end\r\n`,
  );
  await see('#terminal', MARKUP);
  expect(await page.getByText('12 passed').getAttribute('style')).toContain('rgb(0, 187, 0)');
  await issue.comment('Its last words. AGENT-EXIT');
  await see('#item-head', 'dead');
  await page.reload();
  await see('#terminal', 'Its last words.');
  await see('#terminal', 'to its end');
  expect(await page.locator('.screen').evaluate((box) => box.scrollWidth - box.clientWidth)).toBe(0);
  await inspect(page, 'terminal');
  await page.getByRole('link', { name: 'Overview' }).click();
  await press(need('Speed up search'), 'Start');
  await page.locator(need('Speed up search')).waitFor({ state: 'detached' });
});

test('markup stays text, Retry sends a given-up message, and that of a closed session shows without Retry', async () => {
  const issue = await start({ title: MARKUP });
  await page.goto('/');
  const { nodeId } = await giveUpOn(issue, `\`${MARKUP}\``);
  for (const part of ['#needs h3', '#needs .deliveries', '#sessions']) await see(part, MARKUP);
  await inspect(page, 'given-up');
  await press('#needs', 'Retry');
  await stack.received(issue.ref, `\`${MARKUP}\``);
  // An agent that is killed before that would be sent it again.
  await stack.logged('dispatch.succeeded', { comment_id: nodeId });

  await giveUpOn(issue, 'Before the close.');
  await issue.close();
  await see('#needs', 'Its session is closed.');
  expect(await page.getByRole('button', { name: 'Retry' }).count()).toBe(0);
  const [job] = await jobsOf('given-up-closed', issue);
  expect(await jobsOf('given-up', issue)).toEqual([]);
  await open(issue);
  await see('#item-head', MARKUP);
  await see('#deliveries', 'Before the close.');
  expect((await board(`/given-up-closed/${job.id}/clean`, 'PUT')).status).toBe(204);
  await page.locator('#deliveries').waitFor({ state: 'detached' });
});

test('stop and reset ask first, and reset says what would go', async () => {
  const issue = await start();
  await open(issue);
  await press('#controls', 'Reset…');
  await see('#confirm', 'would reset 1 work item');
  await press('#confirm', 'Cancel');
  expect(await focused()).toBe('Reset…');
  await press('#controls', 'Stop…');
  await press('#confirm', 'Stop');
  await see('#item-head', 'closed');
  expect(stack.events('session.reset')).toEqual([]);
  await press('#controls', 'Reset…');
  await press('#confirm', 'Reset');
  await see('#item-head', 'It has no session.');
  await stack.logged('session.reset', { work_item: issue.ref });
});

test('search, filters, sorting and paging are in the address, and usage is plotted', async () => {
  const items = await seedWorkItems(store, 3, 123, { repositories: 4 });
  await page.goto('/');
  await page.getByLabel('State').selectOption('hibernated');
  await see('#sessions', '1 to 20 of 80');
  await page.getByLabel('Sort by').selectOption('oldest');
  await page.getByRole('link', { name: 'Next' }).click();
  await see('#sessions', '21 to 40 of 80');
  await page.getByLabel('Repository').selectOption('stored/app-1');
  await page.getByLabel('Agent').selectOption('claude');
  await page.getByLabel('Search sessions').pressSequentially('csv orders');
  await page.waitForURL('/?state=hibernated&sort=oldest&repository=stored%2Fapp-1&agent=claude&q=csv+orders');
  await page.reload();
  await see('#sessions', '1 to 4 of 4');
  expect(await page.locator('#sessions h3').allInnerTexts()).toEqual(
    [121, 101, 61, 41].map((index) => `Export orders as CSV (${index})`),
  );
  await page.getByLabel('Search sessions').fill(MARKUP);
  await see('#sessions', 'No session matches.');

  const { itemId, ref, record, entry } = items[1];
  const session = { ...record.session, harness: MARKUP, startedBy: MARKUP, progress: { branch: MARKUP } };
  await store.write((transaction) => {
    store.records.put(transaction, itemId, {
      ...record,
      session,
      item: { ...record.item, url: 'javascript:alert(1)' },
    });
    recordUsage(transaction, { ...entry, starter: MARKUP, usage: NO_USAGE, milestones: {} }, 90);
  });
  await open({ ref });
  for (const part of ['#item-head', '#standing']) await see(part, MARKUP);
  expect(await page.locator('#item-head a').count()).toBe(0);

  await page.getByRole('link', { name: 'Usage' }).click();
  const cost = items.reduce((sum, { entry }) => sum + entry.usage.costUsd, 0);
  await see('.figures', `$${cost.toFixed(2)}`);
  await see('.figures', `$${(cost / 40).toFixed(2)}`);
  for (const name of ['stored/app-3', 'reviewer', MARKUP])
    await page.getByRole('rowheader', { name, exact: true }).waitFor();
  await inspect(page, 'usage');
  await page.getByLabel('Period').selectOption('7');
  await until('a column for each day', async () => (await page.locator('.columns .bar').count()) === 14);
});

test('Bull Board shows a given-up message, and its Retry delivers it once, labelled late', async () => {
  const issue = await start();
  const comment = await giveUpOn(issue, 'Keep the old endpoint too.');
  const [job] = await jobsOf('given-up', issue);
  expect(job.data).toMatchObject({
    link: comment.url,
    attempts: 3,
    lastError: expect.stringContaining('exited at once'),
  });
  expect((await board(`/given-up/${job.id}/clean`, 'PUT')).status).toBe(405);

  await page.goto('/queues/queue/given-up?status=failed');
  await see('#root', issue.ref);
  // Its buttons have no names. Retry is the first of a job's, and Remove the last.
  const retry = page.locator('main li button:has(svg)').first();
  await retry.locator('xpath=ancestor::ul[1]').getByRole('button').last().click();
  await page.getByRole('button', { name: 'Confirm' }).click();
  await see('body', 'the-loop refused that').finally(() => screenshot(page, 'bull-board-refusal'));
  await page.reload();
  await screenshot(page, 'bull-board');
  await retry.click();
  await page.getByRole('button', { name: 'Confirm' }).click();
  await stack.received(issue.ref, 'Keep the old endpoint too.');
  expect(stack.agents.submits(issue.ref).at(-1).text).toMatch(/\blate\b/i);
  expect((await board(`/given-up/${job.id}/retry`, 'PUT')).status).toBe(404);
});

test('the drain queues cannot be changed through Bull Board', async () => {
  const drains = (await (await board('')).json()).queues.filter(({ type }) => type === 'bullmq');
  expect(drains.map(({ name }) => name)).toEqual(expect.arrayContaining(['inbox', expect.stringMatching(/^outbox-/)]));
  for (const { name } of drains) {
    for (const change of ['pause', 'empty', 'retry/failed', '1/retry'])
      expect((await board(`/${name}/${change}`, 'PUT')).status).toBe(405);
  }
  await board('/pause', 'PUT');
  expect((await (await board('')).json()).queues.filter(({ isPaused }) => isPaused)).toEqual([]);
});

test('a form on another port of this host is refused', async () => {
  const form = `<form method="post" action="${stack.adminUrl}/api/v1/sessions/reset"><button>Go</button></form>`;
  const other = createServer((_request, response) => response.setHeader('content-type', 'text/html').end(form));
  await new Promise<void>((resolve) => other.listen(0, '127.0.0.1', resolve));
  await page.goto(`http://127.0.0.1:${(other.address() as AddressInfo).port}`);
  await press('form', 'Go');
  await see('body', "did not come from the-loop's own page");
  other.close();
});

test('a token from the environment is not rotated, and the answer says why', async () => {
  expect(await stack.api('/token/rotate', {})).toEqual({
    status: 409,
    body: { detail: expect.stringContaining('THE_LOOP_ADMIN_TOKEN') },
  });
});

test('a frozen service is shown as offline, and a recovery clears that', async () => {
  await page.goto('/');
  await see('#connection', 'live');
  await see('#needs', 'Nothing needs you.');
  const { pid } = (await stack.api('/status')).body.services[0];
  process.kill(pid, 'SIGSTOP');
  try {
    await see('#outage', 'does not answer');
    await see('#connection', 'offline');
    expect(await page.getByText('Nothing needs you.').count()).toBe(0);
    await inspect(page, 'offline');
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  await see('#connection', 'live');
  await see('#needs', 'Nothing needs you.');
  expect(await page.getByText('does not answer').count()).toBe(0);

  await press('header', 'Sign out');
  await signIn(page, 'wrong');
  await see('form', 'not the admin token');
  await screenshot(page, 'sign-in');
});
