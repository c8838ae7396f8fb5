import { createHmac, randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { createStack, type Stack, WEBHOOK_SECRET } from '../support/stack.ts';
import { until } from '../support/until.ts';

const MIB = 2 ** 20;
const FORGED = `sha256=${'0'.repeat(64)}`;

let stack: Stack;
beforeAll(async () => {
  stack = await createStack({ mode: 'services' });
  await stack.services.start('ingest', { NODE_OPTIONS: '--max-old-space-size=160' });
});
afterAll(() => stack.close());

async function postSigned(body: string) {
  const headers = {
    'x-github-event': 'issue_comment',
    'x-github-delivery': randomUUID(),
    'x-hub-signature-256': `sha256=${createHmac('sha256', WEBHOOK_SECRET).update(body).digest('hex')}`,
  };
  const response = await fetch(stack.webhookUrl, { method: 'POST', headers, body });
  return { code: response.status, ...(await response.json()) };
}

/** Sends the head of a request, and leaves its body to the test. */
function begin(headers: Record<string, string | number>) {
  const { port, pathname } = new URL(stack.webhookUrl);
  const socket = connect(Number(port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void socket.destroy());
  const lines = Object.entries({ host: 'localhost', ...headers }).map(([name, value]) => `${name}: ${value}\r\n`);
  socket.write(`POST ${pathname} HTTP/1.1\r\n${lines.join('')}\r\n`);
  const request = { socket, answer: '' };
  socket.on('data', (chunk) => {
    request.answer += chunk;
  });
  return request;
}

const write = (socket: Socket, data: Buffer | string) => new Promise((resolve) => socket.write(data, resolve));
const realComment = async () => (await stack.repo.openIssue().comment('A real one')).status;

/** The heap cap does not count buffers, so the peak of the whole process is checked as well, where Linux tells it. */
async function expectToHaveCoped() {
  expect(await realComment()).toBe(202);
  const status = `/proc/${stack.services.pid('ingest')}/status`;
  if (existsSync(status))
    expect(Number(/VmHWM:\s*(\d+)/.exec(readFileSync(status, 'utf8'))[1]) / 1024).toBeLessThan(450);
}

test('a request with no signature is refused before its body is sent', async () => {
  const request = begin({ 'content-length': 25 * MIB });
  await until('the refusal', () => request.answer.includes('401'));
});

test('a body of no stated length is refused once it passes 25 MB', async () => {
  const request = begin({ 'transfer-encoding': 'chunked', 'x-hub-signature-256': FORGED });
  await write(request.socket, `${(26 * MIB).toString(16)}\r\n${'x'.repeat(26 * MIB)}`);
  await until('the refusal', () => request.answer.includes('the limit is 25 MB'));
});

test('forged bodies of 750 MB in all, which never end, neither fill memory nor keep signed ones out', async () => {
  const almostAll = Buffer.alloc(25 * MIB - 1);
  const flood = Array.from({ length: 30 }, () => begin({ 'content-length': 25 * MIB, 'x-hub-signature-256': FORGED }));
  const sent = Promise.all(flood.map(({ socket }) => write(socket, almostAll)));
  for (let round = 0; round < 10; round++) expect(await realComment()).toBe(202);
  await sent;
  await until('all but two to be dropped', () => flood.filter(({ answer }) => answer.includes('503')).length >= 28);

  const { delivery } = await stack.repo.openIssue().comment('Large', { webhook: false });
  expect((await postSigned(JSON.stringify({ padding: 'x'.repeat(24 * MIB), ...delivery.payload }))).code).toBe(202);
  await expectToHaveCoped();
});

test('slow connections make room for new ones', async () => {
  const slow = [];
  for (let count = 0; count < 700; count++) {
    slow.push(begin({ 'content-length': 1000, 'x-hub-signature-256': FORGED }).socket);
    await write(slow.at(-1), '{');
  }
  await until('the oldest to be closed', () => slow.filter(({ destroyed }) => destroyed).length >= 700 - 512);
  expect(await postSigned('{"action":"pinned"}')).toEqual({ code: 202, status: 'ignored' });
  await expectToHaveCoped();
});

test.each([
  ['nested more than 64 deep', () => '['.repeat(24 * MIB)],
  ['nested more than 64 deep', () => `payload=${encodeURIComponent('{"a":'.repeat(65))}`],
  ['more than 500000 values', () => `{"a":[${'{},'.repeat(8_000_000)}{}]}`],
])('signed JSON is refused when it is %s', async (cause, body) => {
  expect(await postSigned(body())).toMatchObject({ code: 400, error: expect.stringContaining(cause) });
  await expectToHaveCoped();
});

test.each(['🙂'.repeat(65_536), '\\"[{,'.repeat(13_000)])('all that GitHub allows is accepted (%#)', async (text) => {
  expect((await stack.repo.openIssue({ body: text }).comment(text)).status).toBe(202);
});

test('a comment or a ticket far longer than GitHub allows is refused', async () => {
  const text = 'x'.repeat(262_145);
  const sent = [await stack.repo.openIssue().comment(text), await stack.repo.openIssue({ body: text }).comment('Hi')];
  expect(sent.map(({ status, body }) => `${status} ${JSON.parse(body).error}`)).toEqual([
    '400 the comment has 262145 characters, and the limit is 262144',
    "400 the ticket's body has 262145 characters, and the limit is 262144",
  ]);
});
