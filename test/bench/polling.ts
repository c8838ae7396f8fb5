import { setTimeout as sleep } from 'node:timers/promises';
import { createStack, LABEL } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { now, printFigure } from './figures.ts';

const IDLE_MS = 15_000;

/** With no webhook and default intervals. Each text is written just after the one before arrived, which is the worst moment. */
export async function findByPolling() {
  const stack = await createStack({
    config: {
      webhooks: { ghWebhook: { enabled: false } },
      polling: { enabled: true, sources: [{ repos: ['acme/shop'] }] },
      routing: { progress: { enabled: true } },
    },
  });
  try {
    const { github, repo } = stack;
    github.limitRequests();
    const issue = repo.openIssue({ labels: [LABEL] });
    await issue.comment('the-loop start');
    await stack.start();
    await stack.logged('dispatch.succeeded', { work_item: issue.ref });
    const pull = repo.openPull({ body: `Fixes #${issue.number}` });
    const ways = {
      'a comment on a new pull request': (text: string) => pull.comment(text),
      'a comment': (text: string) => issue.comment(text),
      'a review': (text: string) => pull.review('CHANGES_REQUESTED', text),
      'an inline comment': (body: string) => pull.review('COMMENTED', '', [{ path: 'tax.ts', line: 7, body }]),
    };
    for (const [way, write] of Object.entries(ways)) {
      const [text, writtenAt, from] = [`This is ${way}.`, now(), github.requests.length];
      await write(text);
      const arrival = () => stack.agents.submits(issue.ref).find((submit) => submit.text.includes(text));
      const seconds = ((await until(way, arrival, 90_000)).t - writtenAt) / 1000;
      const measure = `Polling an active session: ${way}, to the pane`;
      const reads = github.requests.slice(from).filter(({ method, status }) => method === 'GET' && status !== 304);
      const measured = `${seconds.toFixed(1)} s, ${reads.length} charged reads`;
      printFigure({ measure, measured, goal: '≤ 10 s', met: seconds <= 10 });
    }

    // The status comment's last edit is news to the next poll.
    await sleep(12_000);
    const before = { ...github.spent };
    await sleep(IDLE_MS);
    const [requests, charged] = [github.spent.requests - before.requests, github.spent.charged - before.charged];
    printFigure({
      measure: `Polling it for ${IDLE_MS / 1000} s in which nothing happens`,
      measured: `${requests} requests, ${charged} charged`,
      goal: 'none charged',
      met: charged === 0,
    });
  } finally {
    await stack.close();
  }
}
