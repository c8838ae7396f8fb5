import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { createStack } from '../support/stack.ts';
import { privateTmux } from '../support/tmux.ts';
import { until } from '../support/until.ts';

/** tmux looks for named servers, the default one included, in the stack's folder. */
async function stackWithNamedServers(tmux) {
  const stack = await createStack({ config: { routing: { tmux: { ...tmux, socket: undefined } } } });
  stack.env.TMUX_TMPDIR = stack.dir;
  const folder = join(stack.dir, `tmux-${process.getuid()}`);
  mkdirSync(folder, { mode: 0o700 });
  const { stdout: socket } = await stack.cli(['sessions', 'socket']);
  expect(socket).toMatch(new RegExp(`^${folder}/the-loop-`));
  const [usual, own] = [privateTmux(folder, 'default'), privateTmux(folder, socket)];
  onTestFinished(async () => {
    await stack.cli(['stop']);
    await Promise.all([usual.stop(), own.stop()]);
    await stack.close();
  });
  return { stack, usual, own };
}

test("agents get a server of their own, and one that runs on the user's is served there until it ends", async () => {
  const { stack, usual, own } = await stackWithNamedServers({});
  await usual.run('new-session', '-d', '-s', 'mine');
  stack.configure({ routing: { tmux: { socket: 'default' } } });
  await stack.start();
  const old = await stack.startIssue();
  await stack.cli(['stop']);
  stack.configure({ routing: { tmux: { socket: undefined } } });
  await stack.start();

  const fresh = await stack.startIssue();
  const [oldSession, freshSession] = [await stack.session(old.ref), await stack.session(fresh.ref)];
  expect(await own.sessions()).toContain(freshSession.tmuxTarget);
  expect(await usual.sessions()).not.toContain(freshSession.tmuxTarget);
  expect(oldSession.attachCommand).toBe(`tmux -L default attach -t ${oldSession.tmuxTarget}`);
  const { body } = await until('the announcement', () => fresh.posted()[0]);
  const finding = /^tmux .*/m.exec(body)[0].replace('attach', 'has-session');
  await execa('sh', ['-c', finding], { env: stack.env, extendEnv: false });

  await old.comment('On the old server');
  await stack.received(old.ref, 'On the old server');
  expect((await stack.api(`/sessions/screen?ref=${encodeURIComponent(old.ref)}`)).body.lines.join()).toContain(
    'old server',
  );
  expect(stack.agents.starts(old.ref)).toHaveLength(1);
  await old.comment('AGENT-EXIT');
  await stack.logged('session.died', { work_item: old.ref });
  await old.comment('On the new server');
  await stack.received(old.ref, 'On the new server');
  expect(stack.agents.starts(old.ref)[1].resumed).toBe(true);
  expect(await own.sessions()).toContain(oldSession.tmuxTarget);
  await until("our client to leave the user's server", async () => (await usual.sessions()).join() === 'mine');
});

test('agents survive a restart with exit-unattached on, and status and doctor fail while the server is frozen', async () => {
  const { stack, own } = await stackWithNamedServers({ commandTimeoutSeconds: 3 });
  writeFileSync(join(stack.home, '.tmux.conf'), 'set -s exit-unattached on\n');
  await stack.start();
  const issue = await stack.startIssue();
  await stack.cli(['restart']);
  await issue.comment('After the restart');
  await stack.received(issue.ref, 'After the restart');
  expect(stack.agents.starts()).toHaveLength(1);

  const pid = Number(await own.run('display-message', '-p', '#{pid}'));
  process.kill(pid, 'SIGSTOP');
  try {
    expect((await stack.cli(['doctor'])).stdout).toMatch(/failed +tmux .*did not answer/);
    await until('status to fail', async () =>
      /unhealthy +tmux did not answer/.test((await stack.cli(['status'])).stdout),
    );
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  await until('status to pass', async () => (await stack.cli(['status'])).exitCode === 0);
});

test('a ticket is not told the path of a socket, and its command still finds the session', async () => {
  const stack = await createStack();
  onTestFinished(() => stack.close());
  await stack.start();
  const issue = await stack.startIssue();
  const { body } = await until('the announcement', () => issue.posted()[0]);
  expect(body).not.toContain(stack.dir);
  const env = { ...stack.env, PATH: `${join(stack.stateRoot, 'run/bin')}:${stack.env.PATH}` };
  await execa('sh', ['-c', /^tmux .*/m.exec(body)[0].replace('attach', 'has-session')], { env, extendEnv: false });
});
