import { afterAll, beforeAll, expect, test } from 'vitest';
import { ADMIN_TOKEN, type Stack, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

let stack: Stack;
beforeAll(async () => {
  stack = await startStack();
});
afterAll(() => stack.close());

const fetched = (path: string, signal?: AbortSignal) =>
  fetch(stack.adminUrl + path, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` }, signal });
const about = async (path: string, { ref }, more = {}) => stack.api(`${path}?${new URLSearchParams({ ref, ...more })}`);

test('outcomes count once, also a merge that is heard of after its issue has closed, and read the same everywhere', async () => {
  const issue = await stack.startIssue();
  const pull = stack.repo.openPull({ body: `Closes #${issue.number}` });
  await pull.announce();
  await stack.logged('session.pr_linked', { work_item: issue.ref });
  await stack.api('/sessions/reply', { ref: issue.ref, text: 'More.' });
  await issue.close();
  await stack.logged('session.closed', { work_item: issue.ref });
  await pull.merge();
  await stack.logged('session.pr_closed', { work_item: issue.ref });

  const { outcomes, rows } = (await stack.api('/usage?by=starter')).body;
  expect(outcomes).toEqual({
    started: 1,
    opened: 1,
    merged: 1,
    secondsToFirstPull: expect.any(Number),
    costPerMergeUsd: null,
  });
  expect(rows).toMatchObject([{ name: 'maintainer' }]);
  for (const days of [7, 30])
    expect((await stack.api(`/usage/overview?days=${days}`)).body).toMatchObject({
      outcomes,
      groups: { starter: rows },
    });
  expect((await stack.cli(['usage', '--by', 'starter'])).stdout).toMatch(/^maintainer .*^Pull requests merged +1$/ms);
  const metrics = await (await fetched('/metrics')).text();
  expect(metrics).toContain('the_loop_outcomes{outcome="merged"} 1');
  expect(metrics).toContain(`the_loop_first_pull_request_seconds ${outcomes.secondsToFirstPull}\n`);
  expect(metrics).toContain(`the_loop_usage_turns_by_starter{starter="maintainer"} ${rows[0].turns}`);
  expect((await stack.session(issue.ref)).pullRequests).toMatchObject([{ state: 'merged' }]);
});

test("the stream names what changed, a dead pane keeps its last words, and an agent's token reads none of it", async () => {
  const leaving = new AbortController();
  const { body } = await fetched('/api/v1/stream', leaving.signal);
  let heard = '';
  const hearing = body.pipeThrough(new TextDecoderStream()).pipeTo(
    new WritableStream({
      write: (text) => {
        heard += text;
      },
    }),
  );
  await until('a beat', () => heard.includes('event: beat\ndata: {"problem":null}'));
  const issue = await stack.startIssue();
  await until('the change', () => heard.includes(issue.ref));
  leaving.abort();
  await hearing.catch(() => {});

  const { THE_LOOP_SESSION_TOKEN: token } = await stack.variablesOf(issue.ref);
  for (const path of ['/stream', '/needs', '/sessions/page', '/sessions/transcript', '/sessions/diff'])
    expect((await stack.api(`${path}?${new URLSearchParams({ ref: issue.ref })}`, undefined, token)).status, path).toBe(
      403,
    );
  expect(await about('/sessions/diff', issue)).toEqual({
    status: 409,
    body: { detail: expect.stringContaining('git checkout') },
  });

  await issue.comment(`Last words ${ADMIN_TOKEN} AGENT-EXIT`);
  await stack.logged('session.died', { work_item: issue.ref });
  for (const colour of [true, false])
    expect((await about('/sessions/screen', issue, { colour })).body.lines.join('\n')).toContain('Last words [masked]');
  const { stdout, stderr } = await stack.cli(['sessions', 'log', issue.ref]);
  expect([stdout, stderr]).toEqual([
    expect.stringContaining('Last words [masked]'),
    expect.stringContaining('No transcript'),
  ]);
});
