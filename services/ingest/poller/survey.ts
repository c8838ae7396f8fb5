import { formatRef } from '../../../libs/domain/ref.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import type { ServiceContext } from '../../../libs/service/service.ts';
import { commentSchema, type Issue, issueSchema, toRepositoryPlace } from '../payloads/objects.ts';
import { ifThere, type RepositoryReader } from '../read-github.ts';
import type { Findings } from './findings.ts';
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

/** One that is gone is reported and passed over, so that it holds up no other. */
export async function ticketOf(
  { context, reader, findings, tickets, gone }: Survey,
  number: number,
): Promise<Issue | undefined> {
  if (tickets.has(number)) return tickets.get(number);
  const issue = await ifThere(reader.one(`/issues/${number}`, issueSchema));
  // A transferred issue redirects to its new home, where it is another work item.
  const { owner, name } = findings.repository;
  const isHere = issue?.repository_url?.toLowerCase().endsWith(`/${owner.login}/${name}`.toLowerCase()) ?? true;
  tickets.set(number, issue?.number === number && isHere ? issue : undefined);
  if (tickets.get(number)) gone.delete(number);
  else if (!gone.has(number)) {
    gone.add(number);
    const work_item = formatRef({ ...toRepositoryPlace(findings.repository), number });
    const error = 'it was deleted or moved, or the token cannot read it';
    await context.audit.alone(auditEvent('poll.item_error', { source: 'poll', work_item, error, will_retry: false }));
  }
  return tickets.get(number);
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
