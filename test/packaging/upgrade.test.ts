import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { hookedRouting } from '../support/agent/hooked-harness.ts';
import { createOrigin } from '../support/git.ts';
import { buildRelease } from '../support/release.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { createStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

test.each(['scripted', 'hooked'])(
  'the live %s agents of the last release are taken over without a restart, and nothing waiting is lost',
  async (kind) => {
    const program = await buildRelease();
    const stack = await createStack({
      config: ({ logDir }) => ({
        polling: { enabled: true, intervalSeconds: 0.3, sources: [{ repos: ['acme/site'] }] },
        routing: {
          ...(kind === 'hooked' && hookedRouting(logDir)),
          spawnWorkdir: undefined,
          sandbox: undefined,
          progress: undefined,
        },
      }),
    });
    const old = (...args) =>
      execa(process.execPath, [program, ...args], { env: stack.env, extendEnv: false, cwd: stack.dir });
    onTestFinished(() => stack.close());
    const repo = stack.github.createRepo('acme/site', { cloneUrl: await createOrigin(stack.dir) });

    await old('start');
    const [idle, paused] = [await stack.startIssue({}, repo), await stack.startIssue({}, repo)];
    const pull = repo.openPull({ body: `Fixes #${idle.number}` });
    const { comment } = await pull.comment('word 1');
    await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
    await paused.comment('the-loop pause');
    const held = await paused.comment('word 1');
    await stack.logged('dispatch.queued', { comment_id: held.comment.nodeId });
    const draft = join((await stack.session(idle.ref)).cwd, 'draft.txt');
    writeFileSync(draft, 'uncommitted');
    await old('stop');
    await idle.comment('word 2', { webhook: false });
    await pull.review('COMMENTED', 'word 3', [], { webhook: false, at: Date.now() + 1000 });
    await old('poll', '--once');

    // One with hooks would be resumed in the sandbox when idle, which the real agents' upgrade test covers.
    stack.configure({ routing: { sandbox: { enabled: CAN_CONFINE && kind === 'scripted' } } });
    await stack.start();
    await stack.received(idle.ref, 'word 3');
    await pull.comment('word 4');
    await paused.comment('the-loop resume');
    await paused.comment('word 2');
    await Promise.all([stack.received(idle.ref, 'word 4'), stack.received(paused.ref, 'word 2')]);
    const words = ({ ref }) =>
      stack.agents
        .text(ref)
        .match(/(?<=word )\d/g)
        .join('');
    expect([words(idle), words(paused), stack.agents.starts().length]).toEqual(['1234', '12', 2]);
    expect(readFileSync(draft, 'utf8')).toBe('uncommitted');
    if (kind === 'scripted') {
      await idle.comment('AGENT-RUN{["the-loop","comment","--body","Its token still works"]}');
      await until('the answer', () => idle.posted().some(({ body }) => body.startsWith('Its token')));
    }

    await stack.cli(['stop']);
    stack.configure({ routing: { sandbox: undefined } });
    await expect(old('start')).rejects.toThrow('Upgrade the-loop');
    // The way back that CHANGELOG.md gives.
    const data = join(stack.stateRoot, 'redis');
    rmSync(join(data, 'appendonlydir'), { recursive: true });
    writeFileSync(join(data, 'appendonly.aof'), readFileSync(join(stack.stateRoot, 'run', 'backups', 'format-1.aof')));
    await old('start');
    expect((await old('sessions', 'list')).stdout).toContain(paused.ref);
    await old('stop');
  },
  600_000,
);
