import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connectTmux } from '../../services/tmux-runner/tmux/tmux.ts';
import { privateTmux } from '../support/tmux.ts';
import { until } from '../support/until.ts';

test('no control client queues at a stalled server, which would crash it when it wakes', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'loop-tmux-'));
  const server = privateTmux(dir);
  const binary = join(dir, 'tmux');
  writeFileSync(binary, '#!/bin/sh\necho "$*" >>"$0.log"\nexec tmux "$@"\n', { mode: 0o755 });
  const controlClients = () => readFileSync(`${binary}.log`, 'utf8').match(/ -C /g)?.length;
  const env = { PATH: process.env.PATH, HOME: dir };
  const options = { binary, socket: server.socket, timeoutMs: 1000, env, mayStartServer: true };
  const [running, restarted] = [connectTmux(options), connectTmux(options)];
  onTestFinished(async () => {
    running.close();
    restarted.close();
    await server.stop();
    rmSync(dir, { recursive: true });
  });
  const askForPid = () => running.run('display-message -p "#{pid}"');
  const serverPid = () =>
    until('an answer', async () => {
      const answer = await askForPid();
      return answer.outcome === 'ok' && Number(answer.lines[0]);
    });

  await server.run('new-session', '-d', 'cat');
  const pid = await serverPid();
  const before = controlClients();
  process.kill(pid, 'SIGSTOP');
  try {
    const silence = { outcome: 'unknown', error: 'tmux did not answer within 1 s', isSilence: true };
    expect(await askForPid()).toEqual(silence);
    expect(await Promise.all([askForPid(), restarted.run('list-sessions')])).toEqual([silence, silence]);
    expect(controlClients()).toBe(before);
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  expect(await serverPid()).toBe(pid);
});
