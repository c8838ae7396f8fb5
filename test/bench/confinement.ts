import { setTimeout as sleep } from 'node:timers/promises';
import { createOrigin } from '../support/git.ts';
import { LABEL, startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { median, now, printFigure } from './figures.ts';
import { arrivalOf, sendInOrder, signedComment } from './load.ts';

const [STARTS, COMMENTS] = [15, 200];

async function side(enabled: boolean) {
  const stack = await startStack({
    config: { polling: { backstopSeconds: 0 }, routing: { spawnWorkdir: undefined, sandbox: { enabled } } },
  });
  const repo = stack.github.createRepo('acme/site', { cloneUrl: await createOrigin(stack.dir) });
  // The first start also clones the repository.
  const first = await stack.startIssue({}, repo);

  async function took(issue, text: string, arrival: () => Promise<number>) {
    const [{ sentAt }] = await sendInOrder(stack, [await signedComment(issue, text)]);
    return (await arrival()) - sentAt;
  }
  return {
    stack,
    async start() {
      const issue = repo.openIssue({ labels: [LABEL] });
      const began = now();
      await issue.comment('the-loop start');
      const { t } = await until('the first prompt', () => stack.agents.submits(issue.ref)[0]);
      await stack.logged('session.announced', { work_item: issue.ref });
      return t - began;
    },
    deliver: (text: string) => took(first, text, () => sleep(30).then(() => arrivalOf(stack, first, text, 5))),
  };
}

/** Two installations, one with the sandbox off, take turns. */
export async function compareConfinement() {
  const sides = [await side(true), await side(false)];
  async function compare(measure: string, rounds: number, act, goal: string, isMet) {
    const times = [[], []];
    for (let round = 0; round < rounds; round++)
      for (const index of round % 2 ? [0, 1] : [1, 0]) times[index].push(await act(sides[index], round));
    const [confined, open] = times.map(median);
    const added = `${confined < open ? '' : '+'}${((confined / open - 1) * 100).toFixed(0)}%`;
    const measured = `${confined.toFixed(1)} ms confined, ${open.toFixed(1)} ms not: ${added}`;
    printFigure({ measure, measured, goal, met: isMet(confined, open) });
  }
  try {
    const start = (each) => each.start();
    await compare('Start to first prompt, p50', STARTS, start, '< +15%', (confined, open) => confined < open * 1.15);
    const deliver = (each, round) => each.deliver(`Either side (${round}).`);
    await compare('Delivery, p50', COMMENTS, deliver, '< +1 ms', (confined, open) => confined < open + 1);
  } finally {
    await Promise.all(sides.map(({ stack }) => stack.close()));
  }
}
