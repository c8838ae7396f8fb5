import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { redisUrlOf } from '../../libs/service/redis-url.ts';
import { connectWorker } from '../../libs/store/connect.ts';
import { keys } from '../../libs/store/keys.ts';
import { hookedRouting } from '../support/agent/hooked-harness.ts';
import { LABEL, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

// Light enough to start hundreds of times. It counts the agents alive at its own start, and records all it is given.
const AGENT = `cd "$1"; touch live/$$; trap 'rm live/$$; exit' TERM HUP
ls live | wc -l >> counts; echo "$THE_LOOP_WORK_ITEM" >> "talk/$2"; cat "$3" >> "talk/$2"
stty raw -echo; printf 'ready\\r\\n'; exec 3<&0; cat <&3 >> "talk/$2" & wait`;

test('200 work items are served under a cap of 10, through a crash, each in its own conversation', {
  timeout: 280_000,
}, async () => {
  const stack = await startStack({
    mode: 'services',
    config: ({ dir }) => {
      for (const folder of ['live', 'talk']) mkdirSync(join(dir, folder));
      writeFileSync(join(dir, 'agent.sh'), AGENT);
      const args = [join(dir, 'agent.sh'), dir, '{sessionId}', '{promptFile}'];
      return {
        routing: {
          maxLiveSessions: 10,
          hibernateAfterSeconds: 0.1,
          harnesses: { scripted: { command: 'sh', args, resumeArgs: args, readyPattern: 'ready' } },
          tmux: { resumeProbeSeconds: 0 },
          reactions: { enabled: false },
          announce: { enabled: false },
        },
      };
    },
  });
  onTestFinished(stack.close);
  const repos = [stack.repo, stack.github.createRepo('acme/other')];
  const issues = Array.from({ length: 200 }, (_, index) => repos[index % 2].openIssue({ labels: [LABEL] }));
  const delivered = (count: number) =>
    until(`${count} deliveries`, () => stack.events('dispatch.succeeded').length >= count, 240_000);
  const say = async (issue, text: string) =>
    stack.github.deliver((await issue.comment(text, { webhook: false })).delivery, { untilAccepted: true });

  await Promise.all(
    issues.map((issue) => say(issue, 'the-loop start').then(() => say(issue, `(first for ${issue.ref})`))),
  );
  await delivered(100);
  await stack.services.kill('tmux-runner');
  await stack.services.start('tmux-runner');
  // These are hibernating, or just about to.
  const woken = stack
    .events('session.spawned')
    .slice(-40)
    .map(({ work_item }) => issues.find(({ ref }) => ref === work_item));
  for (const issue of woken) await say(issue, `(second for ${issue.ref})`);
  await delivered(400 + woken.length);
  await until('every agent to hibernate', () => readdirSync(join(stack.dir, 'live')).length === 0);

  const conversations = readdirSync(join(stack.dir, 'talk')).map((name) =>
    readFileSync(join(stack.dir, 'talk', name), 'utf8'),
  );
  expect(conversations).toHaveLength(200);
  for (const issue of issues) {
    const heard = conversations.find((text) => text.startsWith(`${issue.ref}\n`)).match(/\(\w+ for \S+\)/g);
    expect(heard).toEqual([
      `(first for ${issue.ref})`,
      ...(woken.includes(issue) ? [`(second for ${issue.ref})`] : []),
    ]);
    expect(issue.posted().length).toBeLessThanOrEqual(1);
  }
  expect(Math.max(...readFileSync(join(stack.dir, 'counts'), 'utf8').trim().split('\n').map(Number))).toBe(10);
  expect(issues.flatMap((issue) => issue.posted())[0].body).toContain('queued');
});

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
