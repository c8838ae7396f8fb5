import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { ADMIN_TOKEN, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { DESKTOP, launchChromium, openTab, PHONE, screenshot, signIn } from './browser.ts';

let stack: Stack;
let browser: Browser;
let page: Page;
let faults: string[];
beforeAll(async () => {
  browser = await launchChromium();
  stack = await startStack();
  ({ page, faults } = await openTab(browser, stack.adminUrl));
  await page.goto('/');
  await signIn(page, ADMIN_TOKEN);
  await page.getByText('No sessions.').waitFor();
}, 120_000);
afterAll(() => Promise.all([browser?.close(), stack?.close()]));
afterEach(() => expect(faults.splice(0)).toEqual([]));

const see = (selector, text) => page.locator(selector).getByText(text).first().waitFor();
const press = (selector, name) => page.locator(selector).getByRole('button', { name }).click();
const open = ({ ref }) => page.goto(`/?${new URLSearchParams({ ref })}`);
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
  await stack.logged('poll.giveup_reported', { work_item: issue.ref });
  rmSync(broken);
  return comment;
}

test('a session appears by itself, and a half-typed reply outlasts updates and a reload', async () => {
  const issue = await stack.startIssue({ title: 'Cart adds tax twice' });
  const card = page.locator('#sessions li', { hasText: 'Cart adds tax twice' });
  await card.getByText((await stack.session(issue.ref)).attachCommand).waitFor();
  expect(await card.getByRole('link', { name: `acme/shop#${issue.number}` }).getAttribute('href')).toMatch(
    new RegExp(`/issues/${issue.number}$`),
  );
  await card.getByRole('link', { name: 'Cart adds tax twice' }).click();

  await page.getByLabel('Reply to the agent').fill('Round once, ');
  await issue.comment('It only happens with a discount code.');
  await see('#screen', 'discount code');
  await page.keyboard.type('at the end.');
  await page.getByLabel('Note it on the ticket').uncheck();
  await page.reload();
  await press('#reply', 'Send');
  await stack.received(issue.ref, 'Round once, at the end.');
  await until('an empty box', async () => (await page.inputValue('#reply-text')) === '');
  await see('#timeline', /deliver/i);

  await page.getByLabel('Note it on the ticket').check();
  await page.getByLabel('with its words').check();
  await page.getByLabel('Reply to the agent').fill('For all to read.');
  // The first answer is lost on its way back.
  await page.route('**/sessions/reply', (route) => route.fetch().then(() => route.fulfill({ body: '' })), { times: 1 });
  await press('#reply', 'Send');
  await stack.received(issue.ref, 'For all to read.');
  await page.reload();
  await press('#reply', 'Send');
  await see('#toast', 'not sent twice');
  expect(await page.getByLabel('with its words').isChecked()).toBe(false);
  const replies = () => issue.posted().filter(({ body }) => body.includes('replied'));
  await until('the words', () => replies().length > 0);
  expect(replies()).toMatchObject([{ body: expect.stringContaining('> For all to read.') }]);
});

test('a paused work item needs a person, and both pages say why its message waits', async () => {
  const issue = await stack.startIssue({ title: 'Export orders as CSV' });
  await open(issue);
  await press('#controls', 'Pause');
  await see('#attention', 'Export orders as CSV');
  const { comment } = await issue.comment('Please add a column for the currency.');
  await see('#deliveries', 'a column for the currency');
  await see('#deliveries', 'the work item is paused');
  expect(await jobsOf('held', issue)).toMatchObject([{ data: { link: comment.url, reason: 'paused', attempts: 0 } }]);

  await see('#timeline', /paused/);
  await see('#usage-rows', `acme/shop#${issue.number}`);
  await page.getByLabel('Group usage by').selectOption('repository');
  await see('#usage-rows', /^acme\/shop$/);
  await page.getByLabel('Group usage by').selectOption('item');
  await see('#usage-rows', `acme/shop#${issue.number}`);
  await page.locator('#toast button').waitFor({ state: 'detached' });
  await screenshot(page, 'item');
  await page.setViewportSize(PHONE);
  for (const name of ['item-phone', 'overview-phone']) {
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(PHONE.width);
    await screenshot(page, name);
    if (name === 'item-phone') await page.getByRole('link', { name: 'All sessions' }).click();
  }
  await page.setViewportSize(DESKTOP);
  expect(await page.locator('#item').isVisible()).toBe(false);
  await screenshot(page, 'overview');

  await page.goBack();
  await press('#deliveries', 'Release');
  await stack.received(issue.ref, 'a column for the currency');
  await issue.comment('Never mind.');
  await press('#deliveries li:has-text("Never mind.")', 'Drop');
  await press('#confirm', 'Drop');
  await see('#toast', 'dropped');
  await press('#controls', 'Resume');
  await see('#attention', 'Nothing needs you.');
  expect(stack.agents.text(issue.ref)).not.toContain('Never mind.');
  await until('the job to go', async () => (await jobsOf('held', issue)).length === 0);
});

test('markup in a title, a comment or the pane stays text, and Retry sends a given-up message', async () => {
  const markup = '<img src=x onerror=alert(1)><i>x</i>';
  const issue = await stack.startIssue({ title: markup });
  await open(issue);
  await giveUpOn(issue, `\`${markup}\``);
  for (const part of ['#attention', '#sessions', '#item-head', '#deliveries']) await see(part, markup);
  await screenshot(page, 'given-up');
  expect(await page.locator('main img, main i').count()).toBe(0);
  await press('#deliveries', 'Retry');
  await stack.received(issue.ref, `\`${markup}\``);
  await issue.comment('`<i>in the pane</i>`');
  await see('#screen', '<i>in the pane</i>');
  expect(await page.evaluate("import('/assets/dom.js').then(({ link }) => link('javascript:0', 'x').tagName)")).toBe(
    'SPAN',
  );
});

test('stop and reset ask first, and reset says what would go', async () => {
  const issue = await stack.startIssue();
  await open(issue);
  await press('#controls', 'Reset');
  await see('#confirm', 'would reset 1 work item');
  await screenshot(page, 'reset');
  await press('#confirm', 'Cancel');

  await press('#controls', 'Stop');
  await press('#confirm', 'Stop');
  await see('#item-head', 'closed');
  expect(stack.events('session.reset')).toEqual([]);

  await press('#controls', 'Reset');
  await press('#confirm', 'Reset');
  await see('#item-head', 'It has no session.');
  await stack.logged('session.reset', { work_item: issue.ref });
});

test('Bull Board shows a given-up message, and its Retry delivers it once, labelled late', async () => {
  const issue = await stack.startIssue();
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
  await screenshot(page, 'bull-board');
  // Its buttons have no names. Retry is the first of a job's.
  await page.locator('main li button:has(svg)').first().click();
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

test('the page says when it is out of touch, recovers, and signs out', async () => {
  await page.goto('/');
  await page.context().setOffline(true);
  await see('#outage', 'does not answer');
  await page.context().setOffline(false);
  await see('#connection', 'live');

  await press('header', 'Sign out');
  await signIn(page, 'wrong');
  await see('form', 'not the admin token');
  await screenshot(page, 'sign-in');
});
