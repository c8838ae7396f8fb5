import { expect, onTestFinished, test } from 'vitest';
import { lightAgent } from '../support/agent/light-agent.ts';
import { createStack, LABEL } from '../support/stack.ts';
import { until } from '../support/until.ts';

test('200 work items are served under a cap of 10, through a crash, each in its own conversation', {
  timeout: 600_000,
}, async () => {
  const stack = await createStack({ mode: 'services', config: { routing: { maxLiveSessions: 10 } } });
  onTestFinished(stack.close);
  const agent = lightAgent(stack.logDir);
  stack.configure({ routing: agent.routing });
  await stack.start();
  const repos = [stack.repo, stack.github.createRepo('acme/other')];
  const issues = Array.from({ length: 200 }, (_, index) => repos[index % 2].openIssue({ labels: [LABEL] }));
  const delivered = (count: number) =>
    until(`${count} deliveries`, () => stack.events('dispatch.succeeded').length >= count, 480_000);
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
  await until('every agent to hibernate', () => agent.live() === 0);

  const conversations = agent.conversations();
  expect(conversations).toHaveLength(200);
  for (const issue of issues) {
    expect(conversations.find(({ ref }) => ref === issue.ref).heard).toEqual([
      `(first for ${issue.ref})`,
      ...(woken.includes(issue) ? [`(second for ${issue.ref})`] : []),
    ]);
    expect(issue.posted().length).toBeLessThanOrEqual(1);
  }
  expect(agent.mostLive()).toBe(10);
  expect(issues.flatMap((issue) => issue.posted())[0].body).toContain('queued');
});
