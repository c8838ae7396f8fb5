import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { hookedRouting } from '../support/agent/hooked-harness.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { createStack, LABEL, type StackOptions } from '../support/stack.ts';
import { until } from '../support/until.ts';

async function newStack(options?: StackOptions) {
  const stack = await createStack(options);
  onTestFinished(() => stack.close());
  const warnings = async () => (await stack.api('/status')).body.warnings.join('\n');
  return { ...stack, warnings };
}

const ON = { routing: { sandbox: { enabled: undefined } } };

/** Puts a bwrap on the runner's PATH that fails as it does without user namespaces. Returns the remedy. */
function breakSandbox({ dir, env }) {
  const program = join(dir, 'bin', 'bwrap');
  mkdirSync(join(dir, 'bin'));
  writeFileSync(program, `#!/bin/sh\necho "bwrap: ${dir}/x: uid map: Permission denied" >&2; exit 1`, { mode: 0o755 });
  env.PATH = `${join(dir, 'bin')}:${env.PATH}`;
  return () => rmSync(program);
}

describe.runIf(CAN_CONFINE)('a confined agent', () => {
  test('does not start without its sandbox; people get the reason and the fix, and nothing is lost', async () => {
    const stack = await newStack({ config: ON, mode: 'services' });
    const mend = breakSandbox(stack);
    await stack.start();
    const issue = stack.repo.openIssue({ labels: [LABEL] });
    await issue.comment('the-loop start');
    await issue.comment('Meanwhile');
    const { body } = await until('the notice', () => issue.posted()[0]);
    const advice = /uid map: Permission denied.*user namespaces.*routing\.sandbox\.enabled/s;
    expect(body).toMatch(advice);
    expect(body).not.toContain(stack.dir);
    for (const command of ['doctor', 'status'])
      expect(await stack.cli([command])).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(advice) });
    expect([stack.agents.starts(), stack.events('dispatch.failed'), issue.posted().length]).toEqual([[], [], 1]);

    mend();
    await stack.received(issue.ref, 'Meanwhile');
  });

  test('is adopted with its own folder, and as confined, after Redis has lost everything', async () => {
    const stack = await newStack({ config: ON });
    await stack.start();
    const issue = await stack.startIssue();
    await stack.cli(['stop']);
    rmSync(join(stack.stateRoot, 'redis'), { recursive: true });
    await stack.start();
    await stack.logged('session.respawn_averted', { work_item: issue.ref });
    await issue.comment('Still there?');
    await stack.received(issue.ref, 'Still there?');
    expect(await stack.session(issue.ref)).toMatchObject({ cwd: stack.workdir, degraded: null });
    expect(stack.agents.starts()).toHaveLength(1);
  });

  test('has the grace period to save, keeps its home across runs, and loses that at a reset', async () => {
    const script = `trap 'sleep 0.3; echo saved >>"$HOME/saved"; exit' TERM; echo "$HOME" >home; echo '> '; while :; do sleep 0.05; done`;
    const scripted = { command: 'sh', args: ['-c', script], resumeArgs: undefined };
    const stack = await newStack({
      config: { routing: { ...ON.routing, harnesses: { scripted }, tmux: { harnessKillGraceSeconds: 30 } } },
    });
    await stack.start();
    const issue = await stack.startIssue();
    const home = readFileSync(join(stack.workdir, 'home'), 'utf8').trim();
    for (const verb of ['stop', 'start', 'stop']) await stack.cli(['sessions', verb, issue.ref]);
    expect(readFileSync(join(home, 'saved'), 'utf8')).toBe('saved\nsaved\n');
    await stack.cli(['sessions', 'reset', issue.ref]);
    await until('the home to go', () => !existsSync(home));
  });
});

describe.runIf(CAN_CONFINE)('an agent outside the sandbox', () => {
  const hooked = ({ logDir }) => ({ routing: { ...hookedRouting(logDir), sandbox: { enabled: false } } });

  test('is resumed inside when it is idle and nobody is attached, and gets what came meanwhile', async () => {
    const stack = await newStack({ config: hooked });
    await stack.start();
    const [idle, watched, busy] = await Promise.all([stack.startIssue(), stack.startIssue(), stack.startIssue()]);
    await busy.comment('AGENT-HANG');
    await stack.received(busy.ref, 'AGENT-HANG');
    const detach = await stack.tmux.attachReadOnly((await stack.session(watched.ref)).tmuxTarget);
    await stack.cli(['stop']);
    stack.configure(ON);
    await stack.start();

    const [first, second] = await until(
      'the resume',
      () => stack.agents.starts(idle.ref)[1] && stack.agents.starts(idle.ref),
    );
    expect(second).toMatchObject({ resumed: true, session: first.session });
    expect([first.env.HOME === stack.home, second.env.HOME === stack.home]).toEqual([true, false]);
    await watched.comment('While attached');
    await stack.received(watched.ref, 'While attached');
    expect([watched, busy].map(({ ref }) => stack.agents.starts(ref).length)).toEqual([1, 1]);
    await until('status', async () => (await stack.warnings()).includes(`${busy.ref}: its agent runs outside`));
    expect(await stack.warnings()).not.toContain(idle.ref);

    await detach();
    await watched.comment('Afterwards');
    await stack.received(watched.ref, 'Afterwards');
    await until('the resume', () => stack.agents.starts(watched.ref)[1]?.resumed);
    expect(stack.agents.text(watched.ref).match(/While attached|Afterwards/g)).toHaveLength(2);
    expect([idle.posted().length, stack.events('session.died')]).toEqual([1, []]);
  });

  test('goes on, and is named by status, when it could not be resumed inside', async () => {
    const stack = await newStack({ config: hooked, mode: 'services' });
    const mend = breakSandbox(stack);
    await stack.start();
    const issue = await stack.startIssue();
    stack.configure(ON);
    await until('status', async () => /cannot be resumed inside: the sandbox cannot/.test(await stack.warnings()));
    stack.configure({ routing: { tmux: { resumeOnRespawn: false } } });
    mend();
    await until('status', async () => {
      await issue.comment('Still there?');
      return (await stack.warnings()).includes('resumeOnRespawn is off');
    });
    await stack.received(issue.ref, 'Still there?');
    expect(stack.agents.starts()).toHaveLength(1);
  });
});
