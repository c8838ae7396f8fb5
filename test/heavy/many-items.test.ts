import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { LABEL, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

// Light enough to start hundreds of times. It counts the agents alive at its own start, and records all it is given.
// It may be ended 0.1 s after a paste, so it reads what is left in its terminal before it goes.
const AGENT = `cd "$1"; touch live/$2; trap 'stty -icanon min 0; cat >> "talk/$2"; rm "live/$2"; exit' TERM HUP
ls live | wc -l >> counts; echo "$THE_LOOP_WORK_ITEM" >> "talk/$2"; cat "$3" >> "talk/$2"
stty raw -echo; printf 'ready\\r\\n'; exec 3<&0; cat <&3 >> "talk/$2" & wait`;

test('200 work items are served under a cap of 10, through a crash, each in its own conversation', {
  timeout: 600_000,
}, async () => {
  const stack = await startStack({
    mode: 'services',
    config: ({ dir, logDir }) => {
      for (const folder of ['live', 'talk']) mkdirSync(join(logDir, folder));
      writeFileSync(join(dir, 'agent.sh'), AGENT);
      const args = [join(dir, 'agent.sh'), logDir, '{sessionId}', '{promptFile}'];
      return {
        routing: {
          maxLiveSessions: 10,
          hibernateAfterSeconds: 0.1,
          harnesses: { scripted: { command: 'sh', args, resumeArgs: args, readyPattern: 'ready' } },
          tmux: { resumeProbeSeconds: 0, harnessKillGraceSeconds: 30 },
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
  await until('every agent to hibernate', () => readdirSync(join(stack.logDir, 'live')).length === 0);

  const conversations = readdirSync(join(stack.logDir, 'talk')).map((name) =>
    readFileSync(join(stack.logDir, 'talk', name), 'utf8'),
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
  expect(Math.max(...readFileSync(join(stack.logDir, 'counts'), 'utf8').trim().split('\n').map(Number))).toBe(10);
  expect(issues.flatMap((issue) => issue.posted())[0].body).toContain('queued');
});
