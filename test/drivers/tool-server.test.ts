import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { freePort } from '../support/free-port.ts';

const CLI = fileURLToPath(new URL('../../dist/the-loop.js', import.meta.url));

/** The replies of `the-loop mcp` by their ids. Its admin API is not running. */
async function repliesTo(...messages) {
  const lines = messages.map((each) => (typeof each === 'string' ? each : JSON.stringify({ jsonrpc: '2.0', ...each })));
  const env = {
    HOME: '/dev/null',
    THE_LOOP_API_URL: `http://127.0.0.1:${await freePort()}`,
    THE_LOOP_SESSION_TOKEN: 'token',
  };
  const { stdout } = await execa(process.execPath, [CLI, 'mcp'], { input: lines.join('\n'), env, extendEnv: false });
  const replies = stdout.split('\n').map((line) => JSON.parse(line));
  return Object.fromEntries(replies.map(({ id, result, error }) => [id, result ?? error.code]));
}

test('it agrees on a version, lists its tools, and answers no notification', async () => {
  const replies = await repliesTo(
    { id: 'known', method: 'initialize', params: { protocolVersion: '2025-06-18' } },
    { id: 'later', method: 'initialize', params: { protocolVersion: '2099-01-01' } },
    { method: 'notifications/initialized' },
    { id: 0, method: 'tools/list' },
    { id: 'ping', method: 'ping' },
  );
  expect(Object.keys(replies)).toEqual(['0', 'known', 'later', 'ping']);
  expect([replies.known.protocolVersion, replies.later.protocolVersion]).toEqual(['2025-06-18', '2025-11-25']);
  expect(replies[0].tools.map(({ name, inputSchema }) => [name, inputSchema.required])).toEqual([
    ['comment', ['body']],
    ['ask', ['question']],
    ['open_pr', ['title', 'body']],
  ]);
});

test('what is wrong with a call is named, and it goes on serving', async () => {
  const call = (id, name, input) => ({ id, method: 'tools/call', params: { name, arguments: input } });
  const failure = (text) => ({ isError: true, content: [{ type: 'text', text: expect.stringContaining(text) }] });
  expect(
    await repliesTo(
      '{"id":',
      { id: 'empty' },
      { id: 'method', method: 'server/discover' },
      call('tool', 'merge', {}),
      call('input', 'open_pr', { title: 'Tax', draft: 'yes' }),
      call('verb', 'ask', { question: 'Which?' }),
    ),
  ).toEqual({
    ...{ null: -32700, empty: -32600, method: -32601, tool: -32602 },
    input: failure('body must be a string, and draft must be a boolean'),
    verb: failure('cannot reach the admin API'),
  });
});
