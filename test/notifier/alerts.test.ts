import { expect, test } from 'vitest';
import { secretVariableNames } from '../../libs/config/secrets.ts';
import { consumeOnce } from '../../libs/queue/consume.ts';
import { SHARED_KEY } from '../../libs/queue/lanes.ts';
import { alertsConsumer } from '../../services/notifier/alerts.ts';
import { problemsOf } from '../config/config-folder.ts';
import { serve, useContexts } from '../github/context.ts';
import { freePort } from '../support/free-port.ts';

const setUp = useContexts();
const ALL = ['work-item-spawned', 'dispatch-failed', 'session-died', 'awaiting-input'];

async function raise(names, options) {
  const scene = await setUp(options);
  const { ref, url } = scene.issue;
  await scene.append('alerts', SHARED_KEY, ...names.map((event) => ({ event, ref, url })));
  while ((await consumeOnce(scene.context, alertsConsumer(scene.context), SHARED_KEY)) !== 'done');
  return scene;
}

test.each([
  [{}, ALL.slice(1)],
  [{ events: { 'work-item-spawned': ['qa'], 'dispatch-failed': [], 'session-died': false } }, [ALL[0], ALL[3]]],
  [{ enabled: false }, []],
])('%j posts %j', async (settings, expected) => {
  const texts = [];
  const url = await serve((_request, body) => [texts.push(JSON.parse(body).text) && 200, 'ok']);
  const { issue } = await raise(ALL, { notifications: { ...settings, webhook: { url } } });
  expect(texts).toEqual(expected.map((event) => expect.stringContaining(`${issue.ref} (${event})\n${issue.url}`)));
});

test('without a URL the queue is emptied', async () => {
  const { context, events } = await raise(ALL);
  expect(await context.lanes.alerts.length(SHARED_KEY)).toBe(0);
  expect(await events('alert.failed')).toEqual([]);
});

test('an outage is retried, a refusal is not, and the URL stays secret', async () => {
  const origins = [
    [await serve(({ url }) => [503, url]), 5],
    [await serve(({ url }) => [404, url]), 1],
    [`http://127.0.0.1:${await freePort()}`, 5],
    ['no-scheme', 1],
  ];
  for (const [origin, attempts] of origins) {
    const options = { notifications: { webhook: { urlEnv: 'CHAT' } }, env: { CHAT: `${origin}/hidden` } };
    const { context, events } = await raise(['session-died'], options);
    expect(await events('alert.failed')).toHaveLength(attempts);
    expect(JSON.stringify(await events('alert.failed'))).not.toContain('hidden');
    expect(secretVariableNames(context.config())).toContain('CHAT');
  }
});

test.each([
  'webhook: {url: chat.example/hidden}',
  'webhook: {urlEnv: "https://chat.example/hidden"}',
  'webhook: https://chat.example/hidden',
])('the error for %s does not repeat the URL', (line) => {
  expect(problemsOf(`notifications:\n  ${line}\n`)).toEqual([expect.not.stringContaining('hidden')]);
});

test('a gate and failing checks are not called questions', async () => {
  const texts = [];
  const url = await serve((_request, body) => [texts.push(JSON.parse(body).text) && 200, 'ok']);
  const { context, append } = await raise([], { notifications: { webhook: { url } } });
  await append(
    'alerts',
    SHARED_KEY,
    ...['gate', 'ci'].map((cause) => ({ event: 'awaiting-input', cause, ref: 'a', url })),
  );
  while ((await consumeOnce(context, alertsConsumer(context), SHARED_KEY)) !== 'done');
  expect(texts).toEqual([expect.stringMatching(/^The process waits/), expect.stringMatching(/^Checks keep failing/)]);
});
