import { workItemId } from '../../../libs/domain/work-item.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { commentSchema, type Issue, toRepositoryPlace } from '../payloads/objects.ts';
import { ifThere, type RepositoryReader } from '../read-github.ts';
import type { Findings } from './findings.ts';
import { readTicket } from './read-ticket.ts';
import type { Target } from './targets.ts';

/** One poll of one repository, in the making. */
export interface Survey {
  context: ServiceContext;
  reader: RepositoryReader;
  target: Target;
  findings: Findings;
  /** The tickets read so far. Undefined for one that is gone. */
  tickets: Map<number, Issue | undefined>;
  /** Those that have been reported as gone. */
  gone: Set<number>;
}

/** One that is gone is reported and passed over, so that it holds up no other. If that is certain, its session closes. */
export async function ticketOf(
  { context, reader, target, findings, tickets, gone }: Survey,
  number: number,
): Promise<Issue | undefined> {
  if (tickets.has(number)) return tickets.get(number);
  const found = await readTicket(reader, findings.repository, number);
  if (typeof found === 'object') {
    tickets.set(number, found);
    gone.delete(number);
    return found;
  }
  tickets.set(number, undefined);
  const place = { ...toRepositoryPlace(findings.repository), number };
  const own = target.watched.find(({ record }) => workItemId(record.item) === workItemId(place));
  if (own && found !== 'unreadable') findings.removal(own.record.item, found);
  if (!gone.has(number)) {
    gone.add(number);
    const error = found === 'unreadable' ? 'it was deleted or moved, or the token cannot read it' : `it was ${found}`;
    const fields = { source: 'poll', work_item: formatRef(place), error, will_retry: false };
    await context.audit.alone(auditEvent('poll.item_error', fields));
  }
  return undefined;
}

/** GitHub's times are whole seconds. */
export function isSince(at: number | null | undefined, since: number): boolean {
  return (at ?? 0) >= Math.floor(since / 1000) * 1000;
}

/** Their inline comments are fetched when they are routed. */
export async function findReviews({ reader, findings }: Survey, pull: Issue, since: number): Promise<void> {
  const reviews = await ifThere(reader.all(`/pulls/${pull.number}/reviews`, commentSchema));
  for (const review of reviews ?? []) if (isSince(review.submitted_at, since)) findings.comment(pull, 'review', review);
}
