import type { IssueHandle } from '../support/github/issue-handle.ts';
import type { Stack } from '../support/stack.ts';
import { COMMENT_PATTERN, type Written } from './check.ts';
import type { Random } from './random.ts';

export type Route = 'webhook' | 'twice' | 'lost';

/** The people on GitHub. As there, a webhook that fails is not sent again, so only the poller can find its comment. */
export function createTraffic(stack: Stack, random: Random) {
  const written: Written[] = [];
  const arrived = new Set<string>();
  const scanned = new WeakSet<object>();
  let comments = 0;

  async function write(issue: IssueHandle, kind: Written['kind'], body: string, route: Route): Promise<Written> {
    const sentAt = performance.now();
    const { comment, delivery } = await issue.comment(body, { webhook: false });
    const { nodeId, url, createdAt } = comment;
    const entry: Written = { kind, ref: issue.ref, body, nodeId, url, createdAt, sentAt };
    written.push(entry);
    const send = async (newGuid: boolean) => {
      if ((await stack.github.deliver(delivery, { newGuid })).status === 202) entry.acceptedAt ??= performance.now();
    };
    if (route !== 'lost') await Promise.all([send(false), route === 'twice' && send(true)]);
    return entry;
  }

  const anyRoute = () => random.pick<Route>(['lost', 'twice', ...Array(8).fill('webhook')]);
  return {
    written,
    count: () => comments,
    comment(issue: IssueHandle, route = anyRoute()) {
      const words = 'some words '.repeat(random.next() < 0.02 ? 500 : 3);
      return write(issue, 'comment', `<<comment ${++comments} ${words}>>`, route);
    },
    /** Two commands in one comment are refused with a notice. */
    refusal: (issue: IssueHandle, route = anyRoute()) =>
      write(issue, 'refusal', 'the-loop pause\nthe-loop stop', route),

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
