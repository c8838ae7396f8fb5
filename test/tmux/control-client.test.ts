import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { connectTmux } from '../../services/tmux-runner/tmux/tmux.ts';
import { privateTmux } from '../support/tmux.ts';
import { until } from '../support/until.ts';
import { untilEnded } from '../support/until-ended.ts';

/** A server with an agent on it. Each call of `binary` is a line of its log. */
async function withAgent(timeoutMs: number) {
  const dir = mkdtempSync(join(tmpdir(), 'loop-tmux-'));
  const server = privateTmux(dir);
  const binary = join(dir, 'tmux');
  writeFileSync(binary, '#!/bin/sh\necho "$*" >>"$0.log"\nexec tmux "$@"\n', { mode: 0o755 });
  const env = { PATH: process.env.PATH, HOME: dir };
  const options = { binary, socket: server.socket, timeoutMs, env, mayStartServer: true };
  onTestFinished(async () => {
    await server.stop();
    rmSync(dir, { recursive: true });
  });
  function connect() {
    const tmux = connectTmux(options);
    onTestFinished(tmux.close);
    return tmux;
  }
  await server.run('new-session', '-d', '-s', 'agent', 'cat');
  return { server, options, connect };
}

test('a runner that is killed before tmux has answered it takes no agent along, and leaves nothing', async () => {
  const { server, options, connect } = await withAgent(30_000);
  const living = connect();
  const { lines: before } = await living.run('list-sessions -F "#{session_name}"');
  const pid = Number(await server.run('display-message', '-p', '#{pid}'));
  const runner = `import { connectTmux } from '${new URL('../../services/tmux-runner/tmux/tmux.ts', import.meta.url)}';
    const tmux = connectTmux(${JSON.stringify(options)});
    const { lines } = await tmux.run('display-message -p "#{client_pid}"');
    console.log(lines[0]);
    process.kill(${pid}, 'SIGSTOP');
    tmux.run('list-sessions');
    setImmediate(() => process.kill(process.pid, 'SIGKILL'));`;
  const killed = await execa('node', ['--import', 'tsx', '--input-type=module', '-e', runner], { reject: false });
  process.kill(pid, 'SIGCONT');
  expect(killed).toMatchObject({ signal: 'SIGKILL', stdout: expect.stringMatching(/^\d+$/) });
  await expect.poll(server.sessions, { timeout: 30_000 }).toEqual(before);
  await untilEnded(killed.stdout);
  living.close();
  await expect.poll(server.sessions, { timeout: 30_000 }).toEqual(['agent']);
});

test('the session of a runner whose whole container was killed is removed by the next, and no other', async () => {
  const { server, connect } = await withAgent(30_000);
  await server.run('new-session', '-d', '-s', '_the-loop-notes', 'cat');
  const { lines: before } = await connect().run('list-sessions -F "#{session_name}"');
  await server.run('new-session', '-d', '-s', '_the-loop-0123abcd', 'cat');
  const { lines: own } = await connect().run('display-message -p "#{client_session}"');
  await expect.poll(server.sessions, { timeout: 30_000 }).toEqual([...before, ...own].sort());
});

test('no control client queues at a stalled server, which would crash it when it wakes', async () => {
  const { options, connect } = await withAgent(1000);
  const controlClients = () => readFileSync(`${options.binary}.log`, 'utf8').match(/ -C /g)?.length;
  const [running, restarted] = [connect(), connect()];
  const askForPid = () => running.run('display-message -p "#{pid}"');
  const serverPid = () =>
    until('an answer', async () => {
      const answer = await askForPid();
      return answer.outcome === 'ok' && Number(answer.lines[0]);
    });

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
