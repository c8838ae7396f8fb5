import { setTimeout as sleep } from 'node:timers/promises';
import { hookedRouting, teach } from '../support/agent/hooked-harness.ts';
import { startStack } from '../support/stack.ts';
import { watchIssue } from '../support/ticket.ts';
import { until } from '../support/until.ts';
import { median, ms, printFigure, times } from './figures.ts';
import { sendInOrder, signedComment } from './load.ts';
import { plainDeliveries } from './plain-delivery.ts';

const ROUNDS = 21;

/** From the webhook of an `allow` until our hook has ended and its agent, a stand-in, has the answer. */
export async function compareApprovals() {
  const stack = await startStack({
    config: ({ logDir }) => ({
      polling: { backstopSeconds: 0 },
      routing: { ...hookedRouting(logDir), progress: { enabled: true } },
    }),
  });
  try {
    const issue = await stack.startIssue();
    const ticket = watchIssue(issue);
    await stack.tmux.run('new-session', '-d', '-s', 'plain', 'cat');
    const [allowed, plain] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      const command = `true ${round}`;
      await issue.comment(teach(stack.logDir, `(lesson ${round})`, { approve: command }));
      const request = await signedComment(issue, `the-loop allow ${await ticket.request(command)}`);
      // A person answers at no fixed moment of anything that polls.
      await sleep(300 + 500 * Math.random());
      const [{ sentAt }] = await sendInOrder(stack, [request]);
      const { t, behavior } = await until('the answer', () => stack.agents.decisions(issue.ref)[round]);
      if (behavior !== 'allow') throw new Error(`the hook answered ${behavior}`);
      allowed.push(t - sentAt);
      await until('the turn to end', async () => (await stack.session(issue.ref)).state === 'idle');
      await sleep(300);
      plain.push(...(await plainDeliveries(stack, 'plain', 5)));
    }
    const [ours, bare] = [allowed, plain].map(median);
    printFigure({
      measure: "The webhook of an `allow` to the hook's answer, p50",
      measured: `${ms(ours)}, ${times(ours / bare)} plain (${ms(bare)})`,
      goal: '≤ 2×',
      met: ours <= 2 * bare,
    });
  } finally {
    await stack.close();
  }
}
