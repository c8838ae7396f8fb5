import { expect, onTestFinished, test } from 'vitest';
import { redisUrlOf } from '../../libs/runtime/stored-secrets.ts';
import { connectWorker } from '../../libs/store/connect.ts';
import { keys } from '../../libs/store/keys.ts';
import { hookedRouting } from '../support/agent/hooked-harness.ts';
import { LABEL, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

test('an idle agent makes room, but not one that is working, watched or stalled', async () => {
  const stack = await startStack({
    config: ({ logDir }) => ({ routing: { ...hookedRouting(logDir), maxLiveSessions: 2, stallAfterSeconds: 1 } }),
  });
  onTestFinished(stack.close);
  const [working, watched] = await Promise.all([stack.startIssue({ body: 'AGENT-HANG' }), stack.startIssue()]);
  const detach = await stack.tmux.attachReadOnly((await stack.session(watched.ref)).tmuxTarget);

  const third = stack.repo.openIssue({ labels: [LABEL] });
  await third.comment('the-loop start');
  await until('the notice', () => third.posted().some(({ body }) => body.includes('queued')));
  await until('the stall notice', () => working.posted().some(({ body }) => body.includes('no sign of life')));
  expect(stack.events('session.hibernated')).toEqual([]);

  await detach();
  await stack.logged('session.spawned', { work_item: third.ref });
  expect(stack.events('session.hibernated')).toMatchObject([{ work_item: watched.ref }]);
  expect(await stack.session(watched.ref)).toMatchObject({ status: 'active', state: 'hibernated' });

  await watched.comment('wake up');
  await stack.received(watched.ref, 'wake up');
  expect(stack.agents.starts(watched.ref).map(({ resumed }) => resumed)).toEqual([false, true]);
  expect(stack.agents.starts(working.ref)).toHaveLength(1);
  expect(working.posted().filter(({ body }) => body.includes('no sign of life'))).toHaveLength(1);
});

test('an agent that a stop leaves running keeps its room until it exits, and a late recall holds up nobody', async () => {
  const stack = await startStack({
    config: ({ logDir }) => ({
      routing: { ...hookedRouting(logDir), maxLiveSessions: 2, tmux: { killHarnessOnClose: false } },
    }),
  });
  const redis = connectWorker(redisUrlOf({ redis: { url: stack.redis?.url }, state: { root: stack.stateRoot } }));
  onTestFinished(() => stack.close().finally(() => redis.disconnect()));
  const working = await stack.startIssue({ body: 'AGENT-HANG' });
  // As when its turn began just after it was chosen to make room.
  const [[id, slot]] = Object.entries(await redis.hgetall(keys.slots));
  await redis.hset(keys.slots, id, slot.replace('granted', 'recalled'));
  await working.comment('still there?');
  await until('the recall to be declined', async () => (await redis.hget(keys.slots, id)).includes('granted'));

  const stopped = await stack.startIssue();
  await stopped.comment('the-loop stop');
  await stack.logged('session.closed', { work_item: stopped.ref });
  const third = stack.repo.openIssue({ labels: [LABEL] });
  await third.comment('the-loop start');
  await until('the notice', () => third.posted().some(({ body }) => body.includes('queued')));
  expect(stack.agents.starts(third.ref)).toEqual([]);
  expect((await stack.api('/runners')).body).toMatchObject([{ liveAgents: 2 }]);

  process.kill(stack.agents.starts(stopped.ref)[0].pid);
  await stack.logged('session.spawned', { work_item: third.ref });

  // Taken over by a new start, it counts once.
  await third.comment('the-loop stop');
  await stack.logged('session.closed', { work_item: third.ref });
  await third.comment('the-loop start');
  await stack.logged('session.respawn_averted', { work_item: third.ref });
  expect(await redis.hlen(keys.slots)).toBe(2);
});
