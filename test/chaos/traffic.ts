import type { IssueHandle } from '../support/github/issue-handle.ts';
import type { Stack } from '../support/stack.ts';
import type { Written } from './check.ts';
import type { Marks } from './marks.ts';
import type { Random } from './random.ts';

export type Route = 'webhook' | 'twice' | 'lost';

/** Writes a comment on the platform, and sees to its webhook. */
export type Publish = (
  issue: IssueHandle,
  body: string,
  route: Route,
  onAccepted: () => void,
) => Promise<Pick<Written, 'nodeId' | 'url' | 'createdAt'>>;

export function publishOnGitHub({ github }: Stack): Publish {
  return async (issue, body, route, onAccepted) => {
    const { comment, delivery } = await issue.comment(body, { webhook: false });
    const send = async (newGuid: boolean) => {
      if ((await github.deliver(delivery, { newGuid })).status === 202) onAccepted();
    };
    if (route !== 'lost') await Promise.all([send(false), route === 'twice' && send(true)]);
    return { nodeId: comment.nodeId, url: comment.url, createdAt: comment.createdAt };
  };
}

/** The people on the platform. As there, a webhook that fails is not sent again, so only the poller can find its comment. */
export function createTraffic(heard: Marks, random: Random, publish: Publish) {
  const written: Written[] = [];
  const awaited = new Set<Written>();
  let [comments, refusals, underWay] = [0, 0, 0];

  async function write(issue: IssueHandle, kind: Written['kind'], body: string, route: Route): Promise<Written> {
    const entry = { kind, ref: issue.ref, body, sentAt: performance.now() } as Written;
    const onAccepted = () => {
      entry.acceptedAt ??= performance.now();
    };
    underWay++;
    if (kind === 'comment') awaited.add(entry);
    written.push(Object.assign(entry, await publish(issue, body, route, onAccepted).finally(() => underWay--)));
    return entry;
  }

  const anyRoute = () => random.pick<Route>(['lost', 'twice', ...Array(8).fill('webhook')]);
  return {
    written,
    count: () => comments,
    /** How many the platform has yet to take. */
    underWay: () => underWay,
    comment(issue: IssueHandle, route = anyRoute()) {
      const words = 'some words '.repeat(random.next() < 0.02 ? 500 : 3);
      return write(issue, 'comment', `<<comment ${++comments} ${words}>>`, route);
    },
    /** Two commands in one comment are refused with a notice. */
    refusal: (issue: IssueHandle, route = anyRoute()) =>
      write(issue, 'refusal', `the-loop pause\nthe-loop stop\n\n(${++refusals})`, route),

    /** The comments that no agent has recorded yet: all that have been begun, or those among `entries`. */
    missing(entries?: Written[]): Written[] {
      for (const entry of awaited) if (heard.has(entry.body)) awaited.delete(entry);
      return entries?.filter((entry) => awaited.has(entry)) ?? [...awaited];
    },
  };
}
