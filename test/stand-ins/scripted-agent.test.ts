import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { agentHarness, agentLog } from '../support/agent/agent-log.ts';
import { privateTmux } from '../support/tmux.ts';
import { until } from '../support/until.ts';

function scene() {
  const dir = mkdtempSync(join(tmpdir(), 'loop-agent-'));
  const tmux = privateTmux(dir);
  onTestFinished(async () => {
    await tmux.stop();
    rmSync(dir, { recursive: true });
  });
  const promptFile = join(dir, 'prompt');
  writeFileSync(promptFile, 'A briefing that quotes AGENT-EXIT');
  const harness = agentHarness(dir);
  const args = (kind: 'args' | 'resumeArgs') =>
    harness[kind].map((arg) => arg.replace('{sessionId}', 'first').replace('{promptFile}', promptFile));
  const run = (kind: 'args' | 'resumeArgs') =>
    execa(harness.command, args(kind), { input: '', reject: false, env: { PATH: dir } });
  return { dir, tmux, run, argv: [harness.command, ...args('args')], log: agentLog(dir) };
}

test('in a watched pane it logs a paste whole, runs a scripted command and exits when told', async () => {
  const { tmux, argv, log } = scene();
  const ref = 'github:acme/shop#1';
  await tmux.run('new-session', '-d', '-s', 'agent', '-e', `THE_LOOP_WORK_ITEM=${ref}`, ...argv);
  await until('the banner', async () => (await tmux.screen('agent')).includes('stand-in'));
  const detach = await tmux.attachReadOnly('agent');
  const send = async (text: string) => {
    await tmux.run('set-buffer', text, ';', 'paste-buffer', '-p', '-d', '-t', '=agent:');
    await tmux.run('set-buffer', '\r', ';', 'paste-buffer', '-d', '-t', '=agent:');
  };

  const text = `${'日本語🙂\n'.repeat(600)}AGENT-RUN{["echo","a]}b"]}`;
  await send(text);
  expect(await until('the command', () => log.runs(ref)[0])).toMatchObject({ code: 0, stdout: 'a]}b\n' });
  expect(log.submits(ref)).toMatchObject([{ via: 'file' }, { via: 'terminal', bracketed: true, text }]);
  expect(log.submits('github:acme/shop#2')).toEqual([]);
  expect(await tmux.buffers()).toEqual([]);

  await detach();
  await send('AGENT-EXIT');
  await until('the agent to exit', async () => (await tmux.sessions()).length === 0);
});

test('it resumes only a conversation that it started, and does not start while broken', async () => {
  const { dir, run, log } = scene();
  expect(await run('resumeArgs')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/^No conversation found/),
  });
  await run('args');
  await run('resumeArgs');
  writeFileSync(join(dir, 'broken'), '');
  expect(await run('args')).toMatchObject({ exitCode: 1 });
  expect(log.starts().map(({ resumed }) => resumed)).toEqual([false, true]);
  expect(log.failedStarts()).toHaveLength(2);
});
