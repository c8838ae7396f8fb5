import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { driver } from '../../libs/agents/codex/codex.ts';
import type { Evidence } from '../../libs/agents/types.ts';

const folder = mkdtempSync(join(tmpdir(), 'loop-codex-'));
afterAll(() => rmSync(folder, { recursive: true }));

const codex = driver({ command: 'codex', args: [], extraArgs: [], env: {}, fullEnv: {} });
const RULE = '─'.repeat(20);

const observe = (evidence: Partial<Evidence>, title = '') =>
  codex.observe({
    epoch: 'run',
    startedAt: 0,
    wasReady: true,
    isAdopted: false,
    signals: undefined,
    pane: { pid: 1, title, cursor: { x: 2, y: 1 } },
    screen: async () => [RULE, '› ', RULE],
    ...evidence,
  });

test.each([
  ['shop', 'idle'],
  ['⠋ shop', 'working'],
  ['[ ! ] Action Required | shop', 'dialog'],
])('an adopted agent whose hooks have not spoken, with the title "%s", is %s', async (title, state) => {
  expect(await observe({ isAdopted: true }, title)).toEqual({ state, degraded: expect.any(String) });
});

test.each([
  ['context_window_exceeded', 'context_window_exceeded'],
  [{ http_connection_failed: { http_status_code: 401 } }, 'http_401'],
  [{ response_stream_disconnected: { http_status_code: null } }, 'response_stream_disconnected'],
  ['see @someone at `x`', 'unknown'],
  [undefined, 'unknown'],
  ['usage_limit_exceeded', undefined],
])('a turn that ends in the error %j is reported as %s', async (codex_error_info, turnError) => {
  const transcript = join(folder, 'failed.jsonl');
  const payload = { type: 'task_complete', error: { codex_error_info } };
  writeFileSync(transcript, JSON.stringify({ timestamp: new Date(3000), payload }));
  const observation = await observe({ signals: { turn: 'running', at: 2000, receipts: [], transcript } });
  expect([observation.state, observation.turnError]).toEqual(['idle', turnError]);
});

test('a turn that fails for another reason ends a usage limit, or it would be retried with no pause', async () => {
  const transcript = join(folder, 'transcript.jsonl');
  const signals = { turn: 'running' as const, at: 2000, limitedAt: 1000, receipts: [], transcript };
  const limitAfter = async (codex_error_info: string) => {
    const payload = { type: 'task_complete', error: { codex_error_info } };
    writeFileSync(transcript, JSON.stringify({ timestamp: new Date(3000), payload }));
    return (await observe({ signals })).limitedAt;
  };
  expect([await limitAfter('usage_limit_exceeded'), await limitAfter('other')]).toEqual([3000, undefined]);
});
