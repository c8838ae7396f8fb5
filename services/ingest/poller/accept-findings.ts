import type { Octokit } from '@octokit/rest';
import type { Ref } from '../../../libs/domain/work-item.ts';
import { workItemId } from '../../../libs/domain/work-item.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { accept } from '../accept.ts';
import { withApprovedText } from '../approved-text.ts';
import { closingReferences } from '../pulls/closing-references.ts';
import { willBeDropped } from '../pulls/enqueue.ts';
import { findSession } from '../pulls/find-session.ts';
import { issueHints } from '../pulls/issue-hints.ts';
import { untilRouted } from '../pulls/until-routed.ts';
import type { PollState } from './poll-state.ts';
import { isSince, type Survey } from './survey.ts';
import { isWanted } from './targets.ts';

const ROUTING_PATIENCE_MS = 5000;

/** Returns the number of new events. */
export async function acceptFindings(
  { context, target, findings }: Survey,
  github: Octokit,
  texts: PollState['texts'],
): Promise<number> {
  let accepted = 0;
  const closes = new Map<number, Ref[]>();
  /** The pull request of the latest comment, which may still be on its way to an inbox. */
  let underWay: string | undefined;
  let isRoutingStuck = false;
  for (const found of findings.inOrder()) {
    const { item, ticket, origin, at } = found;
    const isHeard = !willBeDropped(context.config().routing, found);
    const hints = item.kind === 'pull' ? issueHints(item, item.head?.branch, ticket.body) : [];
    let session = (await findSession(context.store, item, hints))?.session;
    if (!session && !isWanted(target, item.kind, ticket.labels)) {
      if (item.kind !== 'pull' || found.type !== 'comment' || !isHeard) continue;
      // Only GitHub knows of a link that was made by hand.
      if (!closes.has(item.number)) closes.set(item.number, await closingReferences(github, item));
      session = (await findSession(context.store, item, closes.get(item.number)))?.session;
      if (!session) continue;
    }
    // An imported session had these from the Python tool.
    if (session?.adopt && found.type === 'comment' && !isSince(at, session.requestedAt)) continue;
    const seenBefore = texts.find((text) => text.number === item.number && text.at <= at)?.body;
    const event = await withApprovedText(context.config().routing, github, found, seenBefore);
    if (isHeard && underWay && !isRoutingStuck && underWay !== workItemId(item)) {
      isRoutingStuck = (await untilRouted(context, [underWay], ROUTING_PATIENCE_MS)) === 'stuck';
      underWay = undefined;
    }
    if ((await accept(context, event, auditEvent('poll.received', { action: origin.action }))) !== 'accepted') continue;
    accepted++;
    if (isHeard && item.kind === 'pull' && found.type === 'comment') underWay = workItemId(item);
  }
  return accepted;
}
