import { z } from 'zod';
import type { StateEvent, TicketEvent } from '../../domain/inbox/ticket-events.ts';
import type { ChecksRequest } from '../../domain/lookup.ts';
import type { CommentLink, Origin } from '../../domain/work-item.ts';
import { commentEdit, commentEvent, ticketEdit } from '../objects.ts';
import type { Translation, WebhookProtocol } from '../tracker.ts';
import { isFailure } from './conclusions.ts';
import {
  commentSchema,
  issueSchema,
  repositorySchema,
  toCode,
  toRemark,
  toRepository,
  toSeen,
  userSchema,
} from './objects.ts';

type Payload = Record<string, unknown>;

const IGNORED_ACTION: Translation = { outcome: 'ignored', reason: 'ignored-action' };

const STATE_CHANGES: Record<string, StateEvent['change']> = {
  opened: 'opened',
  reopened: 'reopened',
  closed: 'closed',
  deleted: 'closed',
  transferred: 'closed',
};

const commentPayloadSchema = z.object({ repository: repositorySchema, issue: issueSchema, comment: commentSchema });
const changePayloadSchema = z.object({
  repository: repositorySchema,
  issue: issueSchema,
  sender: userSchema,
  assignee: userSchema,
  label: z.object({ name: z.string() }).nullish(),
});
const runSchema = z.object({ head_sha: z.string(), status: z.string().nullish(), conclusion: z.string().nullish() });
const statusSchema = z.object({ sha: z.string(), state: z.string() });

export const githubWebhook: WebhookProtocol = {
  headers: {
    event: 'x-github-event',
    delivery: 'x-github-delivery',
    signature: 'x-hub-signature-256',
    signaturePrefix: 'sha256=',
  },
  translate,
};

function translate(payload: Payload, origin: Origin, now: number): Translation {
  function comment(kind: CommentLink['kind'], newAction: string, on: unknown, said: unknown): Translation {
    const isDeleted = origin.action === 'deleted';
    if (origin.action !== newAction && origin.action !== 'edited' && !isDeleted) return IGNORED_ACTION;
    const { repository, issue, comment } = commentPayloadSchema.parse({
      repository: payload.repository,
      issue: on,
      comment: said,
    });
    const happening = { ...toSeen(toCode(repository, issue), issue), origin, at: now };
    const remark = toRemark(kind, comment);
    if (origin.action === newAction) return { outcome: 'event', event: commentEvent(happening, remark) };
    // A review is called edited, with no changes, when it is submitted.
    if (!isDeleted && !Object(payload.changes).body) return IGNORED_ACTION;
    const actor = userSchema.parse(payload.sender);
    return { outcome: 'event', event: commentEdit({ ...happening, actor }, remark, isDeleted) };
  }

  /** By the time that a webhook arrives, the head may have moved on. */
  function checks(pull: ChecksRequest['pull'], edit?: TicketEvent): Extract<Translation, { outcome: 'checks' }> {
    return {
      outcome: 'checks',
      edit,
      request: { repository: toRepository(repositorySchema.parse(payload.repository)), pull, origin },
    };
  }

  switch (origin.event) {
    case 'issue_comment':
      return comment('issue-comment', 'created', payload.issue, payload.comment);
    case 'pull_request_review':
      if (origin.action === 'dismissed')
        return checks(z.object({ number: z.number().int() }).parse(payload.pull_request));
      return comment('review', 'submitted', payload.pull_request, payload.review);
    case 'pull_request_review_comment':
      return comment('review-comment', 'created', payload.pull_request, payload.comment);
    case 'issues': {
      const event = edit(payload, origin);
      return event ? { outcome: 'event', event } : change(payload, origin, now);
    }
    case 'check_run':
    case 'check_suite':
    case 'workflow_run': {
      // By commit, since a run's list of pull requests leaves out those from forks.
      const { head_sha: sha, status, conclusion } = runSchema.parse(payload[origin.event]);
      if (isFailure(conclusion) || status === 'waiting') return checks({ sha });
      // Its suite or workflow run ends soon after.
      return conclusion && origin.event !== 'check_run' ? { ...checks({ sha }), isPass: true } : IGNORED_ACTION;
    }
    case 'status': {
      const { sha, state } = statusSchema.parse(payload);
      if (isFailure(state)) return checks({ sha });
      return state === 'success' ? { ...checks({ sha }), isPass: true } : IGNORED_ACTION;
    }
    case 'pull_request':
      if (['synchronize', 'edited', 'dequeued'].includes(origin.action ?? ''))
        return checks(
          z.object({ number: z.number().int() }).parse(payload.pull_request),
          edit({ ...payload, issue: payload.pull_request }, origin),
        );
      return change({ ...payload, issue: payload.pull_request }, origin, now);
    default:
      return { outcome: 'ignored', reason: 'no-work-item' };
  }
}

function edit(payload: Payload, origin: Origin): TicketEvent | undefined {
  if (origin.action !== 'edited') return undefined;
  const { repository, issue, sender: actor } = changePayloadSchema.parse(payload);
  const { item, ticket, updatedAt: at } = toSeen(toCode(repository, issue), issue);
  return ticketEdit({ item, ticket, origin, actor, at }, payload.changes);
}

function change(payload: Payload, origin: Origin, now: number): Translation {
  const { action = '' } = origin;
  const isLabelChange = action === 'labeled' || action === 'unlabeled';
  if (!isLabelChange && action !== 'assigned' && !Object.hasOwn(STATE_CHANGES, action)) return IGNORED_ACTION;

  const { repository, issue, sender, label, assignee } = changePayloadSchema.parse(payload);
  const { item, ticket, updatedAt, closedAt = 0 } = toSeen(toCode(repository, issue), issue);
  // Its last update may be from before its session began, which would make this close look stale.
  const isRemoval = action === 'deleted' || action === 'transferred';
  const happening = { item, ticket, origin, actor: sender, at: isRemoval ? now : Math.max(updatedAt, closedAt) || now };
  const stateChange = STATE_CHANGES[action];
  if (stateChange) {
    const merged = stateChange === 'closed' && issue.merged;
    return { outcome: 'event', event: { ...happening, type: 'state', change: merged ? 'merged' : stateChange } };
  }
  if (action === 'assigned' && assignee)
    return { outcome: 'event', event: { ...happening, type: 'assignment', assignee } };
  if (!label) return IGNORED_ACTION;
  return { outcome: 'event', event: { ...happening, type: 'label', label: label.name, present: action === 'labeled' } };
}
