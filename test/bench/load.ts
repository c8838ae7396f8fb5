import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Stack, WEBHOOK_SECRET } from '../support/stack.ts';
import { now } from './figures.ts';

// Requests are signed beforehand and sent on bare sockets, since the sender shares two cores with what it measures.

type Issue = ReturnType<Stack['repo']['openIssue']>;

export async function signedComment(issue: Issue, text: string) {
  const { guid, event, payload } = (await issue.comment(text, { webhook: false })).delivery;
  const body = Buffer.from(JSON.stringify(payload));
  const head = [
    'POST /gh-webhook HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json',
    `content-length: ${body.length}\r\nx-github-event: ${event}\r\nx-github-delivery: ${guid}`,
    `x-hub-signature-256: sha256=${createHmac('sha256', WEBHOOK_SECRET).update(body).digest('hex')}\r\n\r\n`,
  ];
  return Buffer.concat([Buffer.from(head.join('\r\n')), body]);
}

/** Sends the requests one after another on one connection, and returns how long each answer took. */
export async function sendInOrder(
  stack: Pick<Stack, 'webhookUrl'>,
  requests: Buffer[],
  before: (index: number) => unknown = () => {},
) {
  const socket = connect(Number(new URL(stack.webhookUrl).port), '127.0.0.1').setNoDelay();
  await once(socket, 'connect');
  const answers = [];
  for (const [index, request] of requests.entries()) {
    await before(index);
    const sentAt = now();
    socket.write(request);
    const [answer] = await once(socket, 'data');
    if (!String(answer).startsWith('HTTP/1.1 202')) throw new Error(`a webhook was answered ${answer}`);
    answers.push({ sentAt, tookMs: now() - sentAt });
  }
  socket.destroy();
  return answers;
}

/** When the agent was handed `text`, by its own clock. */
export async function arrivalOf(stack: Stack, issue: Issue, text: string, pollMs: number) {
  for (const deadline = now() + 300_000; now() < deadline; await sleep(pollMs)) {
    const last = stack.agents.submits(issue.ref).at(-1);
    if (last?.text.includes(text)) return last.t;
  }
  throw new Error(`${text} never arrived`);
}

/** From each signed request to its submit in the pane, one comment at a time. */
export async function latencies(stack: Stack, issue: Issue, label: string, length: number) {
  const texts = Array.from({ length }, (_, index) => `While measured (${label}, ${index}).`);
  const requests = await Promise.all(texts.map((text) => signedComment(issue, text)));
  const arrivals = [];
  const arrived = (index: number) => sleep(30).then(() => arrivalOf(stack, issue, texts[index], 5));
  const sent = await sendInOrder(
    stack,
    requests,
    async (index) => index > 0 && arrivals.push(await arrived(index - 1)),
  );
  return arrivals.map((at, index) => at - sent[index].sentAt);
}

let bursts = 0;

/** Each issue's comments go in order, and all issues at once. */
export async function burst(stack: Stack, issues: Issue[], total: number) {
  const [round, each] = [++bursts, total / issues.length];
  const textOf = (index: number) => `Please look at this too (burst ${round}, comment ${index}).`;
  const requests = [];
  for (const issue of issues) {
    requests.push(await Promise.all(Array.from({ length: each }, (_, index) => signedComment(issue, textOf(index)))));
  }
  const start = now();
  const answers = (await Promise.all(requests.map((list) => sendInOrder(stack, list)))).flat();
  await sleep(100);
  const ends = await Promise.all(issues.map((issue) => arrivalOf(stack, issue, textOf(each - 1), 200)));
  for (const { ref } of issues) {
    const heard = stack.agents.text(ref).split(`(burst ${round}, `).length - 1;
    if (heard !== each) throw new Error(`${ref} got ${heard} of ${each} comments`);
  }
  return { msPerComment: (Math.max(...ends) - start) / total, answerMs: answers.map(({ tookMs }) => tookMs) };
}
