import { userInfo } from 'node:os';
import { afterAll, expect, test } from 'vitest';
import { MARKER } from '../../libs/text/marker.ts';
import { createOrigin } from '../support/git.ts';
import { startStack } from '../support/stack.ts';
import { outcomeOf } from './operator-cli.ts';

const stack = await startStack();
afterAll(() => stack.close());

const files = { '.the-loop/harness-config.yaml': 'reviews: {}' };
const repo = stack.github.createRepo('acme/walk', { cloneUrl: await createOrigin(stack.dir, { files }) });
const [walking, plain] = await Promise.all([stack.startIssue({ number: 7 }, repo), stack.startIssue()]);
await stack.logged('graph.started', { work_item: walking.ref });

test.concurrent.for([plain.ref, 'issue-99'])('a claim on %s, which has no process, is a verdict', async (id) => {
  const { exitCode, stdout } = await stack.cli(['graph', 'complete', id]);
  expect(exitCode).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ reason: 'not-started', moved: false });
});

test.concurrent("a URL names the work item, and a skip is in the local user's name", async () => {
  expect(await outcomeOf(stack, ['graph', 'skip', walking.url, '--node', 'design'])).toMatch(/^0: skipped/);
  await stack.logged('graph.skips_declared', { work_item: walking.ref, actor: userInfo().username });
});

test.concurrent("a mistyped --repo moves no other repository's work item", async () => {
  const force = ['graph', '--repo', 'absent', 'force', 'issue-7', '--to', 'complete', '--reason', 'done'];
  expect(await outcomeOf(stack, force)).toBe('2: the-loop: absent is not a folder');
});

test.concurrent("a timeline leaves out our own comments coming back, but not a person's marked one", async () => {
  const { url } = await stack.logged('session.announced', { work_item: plain.ref });
  const { comment } = await plain.comment(`Copied with its marker.\n\n${MARKER}`);
  for (const each of [url, comment.url]) await stack.logged('routing.dropped', { comment_url: each });
  const { steps } = (await stack.api(`/explain?target=${encodeURIComponent(plain.ref)}`)).body;
  expect(steps.filter(({ event }) => event === 'routing.dropped')).toMatchObject([{ link: comment.url }]);
});
