import { z } from 'zod';
import type { Happening, StateEvent, TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { ChecksRequest } from '../../../libs/domain/lookup.ts';
import type { CommentLink, Origin } from '../../../libs/domain/work-item.ts';
import { commentEvent } from '../payloads/comment-event.ts';
import { commentSchema, issueSchema, repositorySchema, toTicket, toWorkItem, userSchema } from '../payloads/objects.ts';
import { checksRequests } from './checks-requests.ts';

export type Translation =
  | { outcome: 'event'; event: TicketEvent }
  | { outcome: 'checks'; requests: ChecksRequest[] }
  | { outcome: 'ignored'; reason: 'ignored-action' | 'no-work-item' };

type Payload = Record<string, unknown>;

const IGNORED_ACTION: Translation = { outcome: 'ignored', reason: 'ignored-action' };

const commentPayloadSchema = z.object({ repository: repositorySchema, issue: issueSchema, comment: commentSchema });

const changePayloadSchema = z.object({
  repository: repositorySchema,
  issue: issueSchema,
  sender: userSchema,
  label: z.object({ name: z.string() }).optional(),
});

/** Turns a webhook into one of our events. Throws a ZodError when a field that we need is missing. */
export function translate(payload: Payload, origin: Origin, now: number): Translation {
  const comment = (kind: CommentLink['kind'], newAction: string, issue: unknown, comment: unknown): Translation => {
    // An edit or a deletion must not run a command again.
    if (origin.action !== newAction) return IGNORED_ACTION;
    const objects = commentPayloadSchema.parse({ repository: payload.repository, issue, comment });
    return { outcome: 'event', event: commentEvent(kind, objects, origin, now) };
  };
  switch (origin.event) {
    case 'issue_comment':
      return comment('issue-comment', 'created', payload.issue, payload.comment);
    case 'pull_request_review':
      return comment('review', 'submitted', payload.pull_request, payload.review);
    case 'pull_request_review_comment':
      return comment('review-comment', 'created', payload.pull_request, payload.comment);
    case 'issues':
      return change(payload, origin, now);
    case 'check_run':
    case 'check_suite':
    case 'workflow_run':
    case 'status':
      return checks(payload, origin);
    case 'pull_request':
      if (origin.action === 'synchronize' || origin.action === 'edited') return checks(payload, origin);
      return change({ ...payload, issue: payload.pull_request }, origin, now);
    default:
      return { outcome: 'ignored', reason: 'no-work-item' };
  }
}

function checks(payload: Payload, origin: Origin): Translation {
  const requests = checksRequests(payload, origin);
  return requests.length > 0 ? { outcome: 'checks', requests } : IGNORED_ACTION;
}

const STATE_CHANGES: Record<string, StateEvent['change']> = {
  opened: 'opened',
  reopened: 'reopened',
  closed: 'closed',
  deleted: 'closed',
  transferred: 'closed',
};

function change(payload: Payload, origin: Origin, now: number): Translation {
  const { action = '' } = origin;
  const isLabelChange = action === 'labeled' || action === 'unlabeled';
  if (!isLabelChange && !Object.hasOwn(STATE_CHANGES, action)) return IGNORED_ACTION;
  const { repository, issue, sender, label } = changePayloadSchema.parse(payload);
  // Its last update may be from before its session began, which would make this close look stale.
  const isRemoval = action === 'deleted' || action === 'transferred';
  const happening: Happening = {
    item: toWorkItem(repository, issue),
    ticket: toTicket(issue),
    origin,
    actor: sender,
    at: isRemoval ? now : Math.max(issue.updated_at ?? 0, issue.closed_at ?? 0) || now,
  };
  const stateChange = STATE_CHANGES[action];
  if (stateChange) {
    const merged = stateChange === 'closed' && issue.merged;
    return { outcome: 'event', event: { ...happening, type: 'state', change: merged ? 'merged' : stateChange } };
  }
  if (!label) return IGNORED_ACTION;
  return { outcome: 'event', event: { ...happening, type: 'label', label: label.name, present: action === 'labeled' } };
}
