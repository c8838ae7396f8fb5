import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { redisUrlOf } from '../../libs/runtime/stored-secrets.ts';
import { connectWorker } from '../../libs/store/connect.ts';
import { keys } from '../../libs/store/keys.ts';
import { createOrigin } from '../support/git.ts';
import { LABEL, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

test('a closed item expires without a trace, unsaved work stays, and no old comment comes back', async () => {
  const stack = await startStack({
    config: {
      retention: { closedSeconds: 1 },
      routing: { spawnWorkdir: undefined, workspace: { keepCheckoutOnClose: true } },
    },
  });
  const redis = connectWorker(redisUrlOf({ redis: { url: stack.redis?.url }, state: { root: stack.stateRoot } }));
  onTestFinished(() => stack.close().finally(() => redis.disconnect()));
  const repo = stack.github.createRepo('acme/kept', { cloneUrl: await createOrigin(stack.dir) });
  const clean = repo.openIssue({ labels: [LABEL] });
  const oldStart = await clean.comment('the-loop start');
  const [dirty, open] = await Promise.all([stack.startIssue({}, repo), stack.startIssue({}, repo)]);
  await stack.logged('dispatch.succeeded', { work_item: clean.ref });
  const oldComment = await open.comment('said once');
  const [cleanPath, dirtyPath] = [clean, dirty].map(({ ref }) => stack.agents.starts(ref)[0].cwd);
  writeFileSync(join(dirtyPath, 'work.txt'), 'unsaved');
  for (const issue of [clean, dirty]) await issue.comment('the-loop stop');

  await stack.logged('session.expired', { work_item: clean.ref });
  await stack.logged('workspace.kept', { work_item: dirty.ref });
  expect([existsSync(cleanPath), existsSync(dirtyPath)]).toEqual([false, true]);
  expect((await stack.tmux.sessions()).filter((name) => name.startsWith('loop-'))).toEqual([
    `loop-github-acme-kept-${open.number}`,
  ]);
  // Only while no comment is on its way: one that took longer than this to be decided would be too old.
  stack.configure({ retention: { dedupeSeconds: 2 } });
  await until(
    'Redis to forget it',
    async () => (await redis.hlen(keys.refs)) === 2 && (await redis.zcard(keys.seen)) === 0,
  );
  stack.configure({ retention: { dedupeSeconds: undefined } });
  for (const key of [keys.records, keys.sessions, keys.tmuxNames]) expect(await redis.hlen(key)).toBe(2);

  for (const { delivery, comment } of [oldStart, oldComment]) {
    await stack.github.deliver(delivery, { newGuid: true });
    await stack.logged('dispatch.dropped', { comment_id: comment.nodeId, reason: 'too-old' });
  }
  await open.comment('said later');
  await stack.received(open.ref, 'said later');
  expect(stack.agents.text(open.ref).split('said once')).toHaveLength(2);
  expect(stack.agents.starts(clean.ref)).toHaveLength(1);
});
