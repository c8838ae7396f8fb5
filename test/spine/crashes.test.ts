import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { SERVICES } from '../support/service-processes.ts';
import { type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

const SESSIONS = 20;
const COMMENTS_EACH = 100;

let stack: Stack;
let issues: Awaited<ReturnType<Stack['startIssue']>>[];
beforeAll(async () => {
  stack = await startStack({ mode: 'services', config: { routing: { reactions: { enabled: false } } } });
  issues = await Promise.all(Array.from({ length: SESSIONS }, () => stack.startIssue()));
}, 120_000);
afterAll(() => stack.close());

const arrived = (ref: string, round: string) =>
  stack.agents.text(ref).match(new RegExp(`<${round} \\d+ \\d+>`, 'g')) ?? [];
const wanted = (number: number, round: string) =>
  Array.from({ length: COMMENTS_EACH }, (_, at) => `<${round} ${number} ${at}>`);

/** Like a person who resends a webhook that failed. Every tenth is also sent twice. */
async function burst(round: string, before: (position: number) => unknown = () => {}) {
  await Promise.all(
    issues.map(async (issue) => {
      for (const [position, text] of wanted(issue.number, round).entries()) {
        await before(position);
        const { delivery } = await issue.comment(text, { webhook: false });
        await stack.github.deliver(delivery, { untilAccepted: true });
        if (position % 10 === 0) await stack.github.deliver(delivery, { untilAccepted: true, newGuid: true });
      }
    }),
  );
}

async function expectEachOnceInOrder(round: string) {
  await until('every outbox to empty', async () => {
    if (issues.some(({ ref }) => arrived(ref, round).length < COMMENTS_EACH)) return false;
    return (await stack.api('/sessions')).body.every?.(({ queued }) => queued === 0);
  });
  for (const { ref, number } of issues) expect(arrived(ref, round)).toEqual(wanted(number, round));
  expect(stack.agents.starts()).toHaveLength(SESSIONS);
}

test('2,000 comments over 20 sessions arrive once, in order, at their own agents', async () => {
  await burst('calm');
  await expectEachOnceInOrder('calm');
});

test('they still do while every service and Redis are killed', { timeout: 180_000 }, async () => {
  const kills = [
    ...SERVICES.map((name) => () => stack.services.kill(name).then(() => stack.services.start(name))),
    () => stack.redis.restart(),
  ];
  // One kill every 13 comments, with the burst running into it.
  const started: Promise<unknown>[] = [];
  await burst('rough', async (position) => {
    const index = Math.floor(position / 13) - 1;
    await started[index - 1];
    if (index >= 0) started[index] ??= kills[index]();
  });
  await Promise.all(started);
  expect(started).toHaveLength(kills.length);
  await expectEachOnceInOrder('rough');

  const total = SESSIONS * (1 + 2 * COMMENTS_EACH);
  await until('the log to catch up', () => stack.events('dispatch.succeeded').length >= total);
  const logged = stack.events('dispatch.succeeded').map(({ message_id }) => message_id);
  expect([logged.length, new Set(logged).size]).toEqual([total, total]);
  for (const issue of issues) expect(issue.posted()).toHaveLength(1);
});

test.each(['tmux-runner', 'redis'])('a kill of %s between a paste and its ack repeats nothing', async (victim) => {
  const [issue] = issues;
  const target = `=${(await stack.session(issue.ref)).tmuxTarget}:`;
  const seq = await stack.tmux.run('list-panes', '-t', target, '-F', '#{@seq}');
  const [reached, go] = ['reached', 'go'].map((name) => join(stack.dir, `${victim}-${name}`));
  // Holds tmux's answer back once the pane has taken the next number.
  const block = `run-shell "touch ${reached}; until [ -e ${go} ]; do sleep 0.02; done"`;
  await stack.tmux.run('set-hook', '-t', target, 'after-list-panes', `if-shell -F '#{!=:#{@seq},${seq}}' { ${block} }`);

  const { comment } = await issue.comment(`pasted before ${victim} died`);
  await until('the paste', () => existsSync(reached));
  await stack.received(issue.ref, `pasted before ${victim} died`);
  expect(await stack.session(issue.ref)).toMatchObject({ queued: 1 });
  await (victim === 'redis' ? stack.redis.kill() : stack.services.kill(victim));
  await stack.tmux.run('set-hook', '-u', '-t', target, 'after-list-panes');
  writeFileSync(go, '');
  await (victim === 'redis' ? stack.redis.restart() : stack.services.start(victim));

  await stack.logged('dispatch.succeeded', { comment_id: comment.nodeId });
  const { delivery } = await issue.comment(`after ${victim} came back`, { webhook: false });
  await stack.github.deliver(delivery, { untilAccepted: true });
  await stack.received(issue.ref, `after ${victim} came back`);
  expect(stack.agents.text(issue.ref).split(`pasted before ${victim} died`)).toHaveLength(2);
  expect(await stack.tmux.buffers()).toEqual([]);
});

test('each service is healthy, and exits 0 on SIGTERM', async () => {
  // Redis has just been restarted, and each reconnects in its own time.
  for (const name of SERVICES)
    await until(`${name} to be healthy`, async () => (await stack.services.health(name)).status === 200);
  expect(await Promise.all(SERVICES.map((name) => stack.services.kill(name, 'SIGTERM')))).toEqual(
    SERVICES.map(() => 0),
  );
});
