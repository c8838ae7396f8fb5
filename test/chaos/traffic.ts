import type { IssueHandle } from '../support/github/issue-handle.ts';
import type { Stack } from '../support/stack.ts';
import { COMMENT_PATTERN, type Written } from './check.ts';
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
export function createTraffic(stack: Stack, random: Random, publish: Publish) {
  const written: Written[] = [];
  const arrived = new Set<string>();
  const scanned = new WeakSet<object>();
  let [comments, refusals, underWay] = [0, 0, 0];

  async function write(issue: IssueHandle, kind: Written['kind'], body: string, route: Route): Promise<Written> {
    const entry = { kind, ref: issue.ref, body, sentAt: performance.now() } as Written;
    const onAccepted = () => {
      entry.acceptedAt ??= performance.now();
    };
    underWay++;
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

    /** The comments among `entries` that no agent has recorded yet. */
    missing(entries: Written[] = written): Written[] {
      for (const submit of stack.agents.submits()) {
        if (scanned.has(submit)) continue;
        scanned.add(submit);
        for (const [body] of submit.text.matchAll(COMMENT_PATTERN)) arrived.add(body);
      }
      return entries.filter(({ kind, body }) => kind === 'comment' && !arrived.has(body));
    },
  };
}
