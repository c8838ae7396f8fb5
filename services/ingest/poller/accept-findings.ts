import type { Octokit } from '@octokit/rest';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { accept } from '../accept.ts';
import { withApprovedText } from '../approved-text.ts';
import { findSession } from '../pulls/find-session.ts';
import { issueHints } from '../pulls/issue-hints.ts';
import type { PollState } from './poll-state.ts';
import { isSince, type Survey } from './survey.ts';
import { isWanted } from './targets.ts';

/** Returns the number of new events. */
export async function acceptFindings(
  { context, target, findings }: Survey,
  github: Octokit,
  texts: PollState['texts'],
): Promise<number> {
  let accepted = 0;
  for (const found of findings.inOrder()) {
    const { item, ticket, origin, at } = found;
    const hints = item.kind === 'pull' ? issueHints(item, item.head?.branch, ticket.body) : [];
    const session = (await findSession(context.store, item, hints))?.session;
    if (!session && !isWanted(target, item.kind, ticket.labels)) continue;
    // An imported session had these from the Python tool.
    if (session?.adopt && found.type === 'comment' && !isSince(at, session.requestedAt)) continue;
    const seenBefore = texts.find((text) => text.number === item.number && text.at <= at)?.body;
    const event = await withApprovedText(context.config().routing, github, found, seenBefore);
    if ((await accept(context, event, auditEvent('poll.received', { action: origin.action }))) === 'accepted')
      accepted++;
  }
  return accepted;
}
