import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { pythonFiles, STARTED_AT, started } from '../setup/python-files.ts';
import { LABEL, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

const polling = { enabled: true, intervalSeconds: 0.3, sweepSeconds: 1, sources: [{ repos: ['acme/shop'] }] };
const stack = await startStack({ mode: 'services', config: { polling, webhooks: { ghWebhook: { enabled: false } } } });
afterAll(() => stack.close());

test('two replicas take turns, and a kill in mid-cycle loses and repeats nothing', async () => {
  const [issue] = await Promise.all([stack.startIssue(), stack.services.start('ingest#2')]);
  await issue.comment('word 1');
  await stack.received(issue.ref, 'word 1');
  const { requests } = stack.github;
  const from = requests.length;
  // A cycle reads these two in turn, so cycles that overlapped would show one of them twice in a row.
  const turns = () =>
    requests.slice(from).flatMap(({ path }) => /shop\/(issues\/events|pulls\/comments)$/.exec(path)?.[1] ?? []);
  await until('five cycles', () => turns().length >= 10);
  expect(turns().filter((path, index, all) => path === all[index - 1])).toEqual([]);

  const release = stack.github.hang({ path: /shop\/pulls\/comments$/ });
  await issue.comment('word 2');
  await until('a cycle to stick', () => requests.some(({ status, path }) => !status && /pulls\/comments$/.test(path)));
  await stack.services.kill('ingest');
  await stack.services.kill('ingest#2');
  release();
  await stack.services.start('ingest');
  await issue.comment('word 3');
  await stack.received(issue.ref, 'word 3');
  expect(stack.agents.text(issue.ref).match(/(?<=word )\d/g)).toEqual(['1', '2', '3']);
  expect(stack.events('dispatch.failed')).toEqual([]);
});

test('imported sessions get what was pending, and nothing that the Python tool had dealt with', async () => {
  const repo = stack.github.createRepo('acme/old');
  const files = pythonFiles(join(stack.dir, 'python'));
  const at = '2026-03-02T10:00:00Z';
  async function oldIssue() {
    const issue = repo.openIssue({ labels: [LABEL], at: STARTED_AT });
    const pull = repo.openPull({ at: STARTED_AT });
    const start = await issue.comment('the-loop start', { at: STARTED_AT });
    const said = await issue.comment('old comment', { at });
    await pull.review('COMMENTED', '', [{ path: 'a.ts', line: 1, body: 'old inline' }], { at });
    const pullRequests = [{ workItem: { ref: pull.ref }, harness: 'scripted', harnessSessionId: '', cwd: files.root }];
    files.local(issue.ref, { tmuxTarget: '', harnessSessionId: '', pullRequests });
    return { issue, pull, seenComments: [start.comment.nodeId, said.comment.nodeId] };
  }
  const [polled, hooked] = [await oldIssue(), await oldIssue()];
  const { comment } = await polled.issue.comment('still pending', { at });
  const poll = { seenComments: polled.seenComments, commentAttempts: { [comment.nodeId]: 1 } };
  files.portable(polled.issue.ref, { control: started(polled.issue.ref), poll });
  files.portable(polled.pull.ref, { poll: { seenComments: [polled.pull.pull.reviews[0].inline[0].nodeId] } });
  files.portable(hooked.issue.ref, { control: started(hooked.issue.ref) });
  await hooked.pull.review('APPROVED', 'old review', [], { at: Date.now() - 5000 });
  expect(await stack.cli(['import', files.root])).toMatchObject({ exitCode: 0 });

  await stack.received(polled.issue.ref, 'still pending');
  for (const { issue, pull } of [polled, hooked]) {
    await pull.review('COMMENTED', 'new review', [], { at: Date.now() + 1000 });
    await stack.received(issue.ref, 'new review');
  }
  const queued = ({ issue }) => stack.events('dispatch.queued', { work_item: issue.ref }).length;
  await until('the log', () => queued(polled) >= 2 && queued(hooked) >= 1);
  expect([queued(polled), queued(hooked)]).toEqual([2, 1]);
  expect(stack.agents.text()).not.toMatch(/old inline|old review/);
});
