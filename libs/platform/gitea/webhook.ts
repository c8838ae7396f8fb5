import { z } from 'zod';
import type { Happening, StateEvent } from '../../domain/inbox/ticket-events.ts';
import { type Origin, placeOf } from '../../domain/work-item.ts';
import { commentEdit, commentEvent, textSchema, ticketEdit } from '../objects.ts';
import type { Translation, WebhookHeaders, WebhookProtocol } from '../tracker.ts';
import { isFailure } from './checks.ts';
import { commentSchema, issueSchema, repositorySchema, toCode, toRemark, toSeen, userSchema } from './objects.ts';

type Payload = Record<string, unknown>;

const IGNORED_ACTION: Translation = { outcome: 'ignored', reason: 'ignored-action' };
const STATE_CHANGES = new Map<string, StateEvent['change']>([
  ['opened', 'opened'],
  ['reopened', 'reopened'],
  ['closed', 'closed'],
  ['deleted', 'closed'],
]);
const REVIEW_STATES = new Map([
  ['pull_request_approved', 'approved'],
  ['pull_request_rejected', 'changes_requested'],
  ['pull_request_comment', 'commented'],
]);
/** A label's entry in the timeline is written just before the issue's time moves. */
const LABEL_LAG_MS = 2000;

const payloadSchema = z.object({ repository: repositorySchema, issue: issueSchema, sender: userSchema });
const statusSchema = z.object({ repository: repositorySchema, sha: z.string(), state: z.string() });
const reviewSchema = z.object({ review: z.object({ content: textSchema }) });

const headersOf = (sender: string): WebhookHeaders => ({
  event: `x-${sender}-event`,
  delivery: `x-${sender}-delivery`,
  signature: `x-${sender}-signature`,
  signaturePrefix: '',
});

export function giteaWebhook(site: string): WebhookProtocol {
  return {
    headers: headersOf('gitea'),
    forkHeaders: headersOf('forgejo'),
    passesForOthers: true,
    translate: (payload, origin, now) => translate(site, payload, origin, now),
  };
}

function translate(site: string, payload: Payload, origin: Origin, now: number): Translation {
  const { event = '', action = '' } = origin;
  if (event === 'status') {
    const { repository, sha, state } = statusSchema.parse(payload);
    if (!isFailure(state) && state !== 'success') return IGNORED_ACTION;
    const request = { repository: toCode(site, repository), pull: { sha }, origin };
    return { outcome: 'checks', request, isPass: !isFailure(state) };
  }
  if (!['issues', 'issue_comment', 'pull_request', ...REVIEW_STATES.keys()].includes(event))
    return { outcome: 'ignored', reason: 'no-work-item' };
  const { repository, issue, sender } = payloadSchema.parse({ issue: payload.pull_request, ...payload });
  const { item, ticket, updatedAt, closedAt = 0 } = toSeen(toCode(site, repository), issue);
  const happening = { item, ticket, origin, actor: sender, at: updatedAt };

  if (event === 'issue_comment') return comment(payload, { ...happening, at: now });
  if (REVIEW_STATES.has(event)) return review(payload, happening);
  if (action.startsWith('label_') || action === 'assigned')
    return { outcome: 'labels', place: placeOf(item), since: updatedAt - LABEL_LAG_MS };
  const edit = action === 'edited' ? ticketEdit(happening, payload.changes) : undefined;
  if (event === 'pull_request' && (action === 'synchronized' || action === 'edited'))
    return { outcome: 'checks', edit, request: { repository: item.code, pull: { number: item.number }, origin } };
  if (edit) return { outcome: 'event', event: edit };
  const change = STATE_CHANGES.get(action);
  if (!change) return IGNORED_ACTION;
  // A deleted issue's last update may be from before its session began, which would make this close look stale.
  const at = action === 'deleted' ? now : Math.max(updatedAt, closedAt);
  const merged = change === 'closed' && issue.merged;
  return { outcome: 'event', event: { ...happening, at, type: 'state', change: merged ? 'merged' : change } };
}

function comment(payload: Payload, happening: Happening): Translation {
  const { action = '' } = happening.origin;
  if (!['created', 'edited', 'deleted'].includes(action)) return IGNORED_ACTION;
  const remark = toRemark(z.object({ comment: commentSchema }).parse(payload).comment);
  if (action !== 'created') return { outcome: 'event', event: commentEdit(happening, remark, action === 'deleted') };
  // A reply in a review's thread looks just like a comment in the conversation.
  const isVague = happening.item.kind === 'pull' || undefined;
  return { outcome: 'event', event: { ...commentEvent(happening, remark), isVague } };
}

/** Its webhook has neither an id nor the inline comments. */
function review(payload: Payload, happening: Happening): Translation {
  const { origin, actor: author, at: createdAt } = happening;
  const said = { author, createdAt, body: reviewSchema.parse(payload).review.content };
  const names = { kind: 'review', id: '0', nodeId: `reviewed-${origin.deliveryId}` } as const;
  const event = commentEvent(happening, { ...names, ...said, reviewState: REVIEW_STATES.get(origin.event ?? '') });
  return { outcome: 'event', event: { ...event, isVague: true } };
}
