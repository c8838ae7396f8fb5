import type { Octokit } from '@octokit/rest';
import type { FoundTicket } from '../../../libs/domain/inbox/operator-events.ts';
import type { TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Ref } from '../../../libs/domain/work-item.ts';
import { workItemId } from '../../../libs/domain/work-item.ts';
import { auditEvent, traceFields } from '../../../libs/event-log/audit-event.ts';
import { formatRef, refKey } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { findTicket } from '../lookups/find-ticket.ts';
import { ifThere } from '../read-github.ts';
import type { Recipient } from './address-to.ts';
import { claimedIssues, underSameOwner } from './claimed-issues.ts';
import { mayStart } from './enqueue.ts';
import { findSession, linkedRecord } from './find-session.ts';

/** A session that is open comes first, then an issue that could have one, then the pull request itself. */
export async function findRecipient(context: ServiceContext, github: Octokit, event: TicketEvent): Promise<Recipient> {
  const { store, audit } = context;
  let { item: pull } = event;
  let issues: Ref[] = [];
  let record = await findSession(store, pull);
  const isClose = event.type === 'state' && (event.change === 'closed' || event.change === 'merged');
  // A close is always the pull request's own business, even if the start ahead of it is still undecided.
  if (!record && isClose) return { item: pull };
  if (!record) {
    if (!pull.head) pull = (await ifThere(findTicket(github, pull)))?.item ?? pull;
    issues = await claimedIssues(context, github, { ...event, item: pull });
    record = await findSession(store, pull, issues);
  }
  if (record) {
    if (workItemId(record.item) === workItemId(pull)) return { item: pull };
    const found = mayStart(context.config().routing, event) && (await ifThere(findTicket(github, record.item)));
    return found || { item: record.item };
  }

  const linked = (await linkedRecord(store, pull))?.item;
  // A description must not be able to start an agent in a stranger's repository.
  const ours = underSameOwner(pull, issues);
  for (const ref of new Map([...(linked ? [linked] : []), ...ours].map((ref) => [refKey(ref), ref])).values()) {
    const found: FoundTicket | undefined = await ifThere(findTicket(github, ref));
    if (found?.item.kind === 'issue' && found.ticket.open) return found;
    if (found) continue;
    const fields = { ...traceFields(event), work_item: formatRef(pull), issue: formatRef(ref), reason: 'not-found' };
    await audit.alone(auditEvent('routing.linkage_dropped', fields));
  }
  return { item: pull };
}
