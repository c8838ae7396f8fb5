import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { keys } from '../../libs/store/keys.ts';
import { EXAMPLES } from '../ingest/examples.ts';
import { createStack, type Stack, WEBHOOK_SECRET } from '../support/stack.ts';
import { until } from '../support/until.ts';

const LIMIT = 25 * 1024 * 1024;

let stack: Stack;
beforeAll(async () => {
  stack = await createStack({ mode: 'services' });
  await stack.services.start('ingest');
});
afterAll(() => stack.close());

const sign = (body, secret = WEBHOOK_SECRET) => `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;

async function post(body, { event = 'issue_comment', signature = sign(body), url = stack.webhookUrl } = {}) {
  const headers = {
    'content-type': 'application/json',
    'x-github-event': event,
    'x-github-delivery': randomUUID(),
    ...(signature && { 'x-hub-signature-256': signature }),
  };
  const response = await fetch(url, { method: 'POST', headers, body });
  return { code: response.status, ...(await response.json()) };
}

/** No dispatcher runs, so whatever was accepted stays here. */
async function inbox(issue) {
  const redis = new Redis(stack.redis.url);
  const list = keys.laneList('inbox', `github.com/${stack.repo.id}#${issue.number}`);
  return redis.lrange(list, 0, -1).finally(() => redis.disconnect());
}
const bodies = async (issue) => (await inbox(issue)).map((entry) => JSON.parse(entry).payload.body);

async function unsent(text) {
  const issue = stack.repo.openIssue();
  const { delivery } = await issue.comment(text, { webhook: false });
  return { issue, delivery, json: JSON.stringify(delivery.payload) };
}

test.each([false, true])('a comment is stored whole (form: %s)', async (form) => {
  const text = 'a+b & 100% = ünï 🎉\n"payload=x"';
  const { issue, delivery } = await unsent(text);
  expect((await stack.github.deliver(delivery, { form })).status).toBe(202);
  expect(await bodies(issue)).toEqual([text]);
});

test('a body of 25 MB is accepted, and only the fields we use are kept', async () => {
  const { issue, json } = await unsent('Large');
  const padded = `{"padding":"${'x'.repeat(LIMIT - Buffer.byteLength(json) - 13)}",${json.slice(1)}`;
  expect(Buffer.byteLength(padded)).toBe(LIMIT);
  expect(await post(padded)).toEqual({ code: 202, status: 'accepted' });
  expect((await inbox(issue))[0].length).toBeLessThan(2000);
});

test('one byte more is 413', async () => {
  const outgoing = request(stack.webhookUrl, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'content-length': LIMIT + 1 },
  });
  outgoing.on('error', () => {}).write('{');
  const [response] = await once(outgoing, 'response');
  outgoing.destroy();
  expect(response.statusCode).toBe(413);
});

test('a wrong or missing signature is 401, and does not use up the comment', async () => {
  const { issue, json } = await unsent('Signed');
  for (const signature of ['', 'sha256=', sign(json, 'another secret'), sign(`${json} `), `sha256=${'é'.repeat(64)}`]) {
    expect((await post(json, { signature })).code).toBe(401);
  }
  expect(await bodies(issue)).toEqual([]);
  expect((await post(json)).status).toBe('accepted');
});

test.each([
  ['', 'neither JSON nor a form'],
  ['{"action":', 'neither JSON nor a form'],
  ['payload=%7B', 'neither JSON nor a form'],
  ['null', 'expected object'],
  ['[]', 'expected object'],
  ['{"action":"created"}', 'repository'],
])('the signed body %j is 400 and says why', async (body, cause) => {
  expect(await post(body)).toMatchObject({ code: 400, error: expect.stringContaining(cause) });
});

test('no event name is 400, another path is 404, and a ping is acknowledged', async () => {
  expect((await post('{}', { event: '' })).code).toBe(400);
  expect((await post('{}', { url: `${stack.webhookUrl}s` })).code).toBe(404);
  expect(await post('{"zen":"Hello"}', { event: 'ping' })).toEqual({ code: 202, status: 'ignored' });
});

test('copies that arrive together are stored once, whatever their GUID', async () => {
  const { issue, delivery } = await unsent('Once');
  const sent = await Promise.all(
    [false, false, true, true].map((newGuid) => stack.github.deliver(delivery, { newGuid })),
  );
  const answers = sent.map(({ status, body }) => `${status} ${JSON.parse(body).status}`).sort();
  expect(answers).toEqual(['202 accepted', '202 duplicate', '202 duplicate', '202 duplicate']);
  expect(await bodies(issue)).toEqual(['Once']);
});

test("each of GitHub's example payloads is acknowledged", async () => {
  for (const { event, payload } of EXAMPLES) {
    expect(await post(JSON.stringify(payload), { event }), `${event} ${payload.action}`).toMatchObject({ code: 202 });
  }
});

test.each([
  ['kill', 'restart'],
  ['freeze', 'thaw'],
])('after a %s of Redis the answer is 503, and a redelivery is stored once', async (fail, recover) => {
  const { issue, delivery } = await unsent('During');
  await issue.comment('Before');
  await stack.redis[fail]();
  const { status } = await stack.github.deliver(delivery);
  await stack.redis[recover]();
  expect(status).toBe(503);
  await stack.github.deliver(delivery, { untilAccepted: true });
  await until('ingest to be healthy', async () => (await stack.services.health('ingest')).ok);
  expect(await bodies(issue)).toEqual(['Before', 'During']);
});

test('with no secret there is no webhook', async () => {
  await stack.services.kill('ingest');
  const starting = stack.services.start('ingest', { THE_LOOP_GH_WEBHOOK_SECRET: '' });
  await expect(starting).rejects.toThrow('THE_LOOP_GH_WEBHOOK_SECRET');
  await expect(post('{}')).rejects.toThrow('fetch failed');
});
