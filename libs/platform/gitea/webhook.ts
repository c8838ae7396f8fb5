import { z } from 'zod';
import type { StateEvent } from '../../domain/inbox/ticket-events.ts';
import { placeOf } from '../../domain/work-item.ts';
import { commentEdit, commentEvent, ticketEdit } from '../objects.ts';
import type { Translation, WebhookProtocol } from '../tracker.ts';
import { commentSchema, issueSchema, repositorySchema, toCode, toRemark, toSeen, userSchema } from './objects.ts';

const IGNORED_ACTION: Translation = { outcome: 'ignored', reason: 'ignored-action' };
const STATE_CHANGES = new Map<string, StateEvent['change']>([
  ['opened', 'opened'],
  ['reopened', 'reopened'],
  ['closed', 'closed'],
  ['deleted', 'closed'],
]);
/** A label's entry in the timeline is written just before the issue's time moves. */
const LABEL_LAG_MS = 2000;

const payloadSchema = z.object({ repository: repositorySchema, issue: issueSchema, sender: userSchema });

export function giteaWebhook(host: string): WebhookProtocol {
  return {
    headers: { event: 'x-gitea-event', delivery: 'x-gitea-delivery', signature: 'x-gitea-signature' },
    signaturePrefix: '',
    ownHeader: 'x-gitea-event',

    translate(payload, origin, now) {
      const { event = '', action = '' } = origin;
      if (!['issues', 'issue_comment', 'pull_request'].includes(event))
        return {
          outcome: 'ignored',
          reason: event.startsWith('pull_request') || event === 'status' ? 'not-supported' : 'no-work-item',
        };
      const { repository, issue, sender } = payloadSchema.parse({ issue: payload.pull_request, ...payload });
      const { item, ticket, updatedAt, closedAt = 0 } = toSeen(toCode(host, repository), issue);

      if (event === 'issue_comment') {
        if (!['created', 'edited', 'deleted'].includes(action)) return IGNORED_ACTION;
        const { comment } = z.object({ comment: commentSchema }).parse(payload);
        const [happening, remark] = [{ item, ticket, origin, actor: sender, at: now }, toRemark(comment)];
        const said =
          action === 'created' ? commentEvent(happening, remark) : commentEdit(happening, remark, action === 'deleted');
        return { outcome: 'event', event: said };
      }
      const edit =
        action === 'edited' && ticketEdit({ item, ticket, origin, actor: sender, at: updatedAt }, payload.changes);
      if (edit) return { outcome: 'event', event: edit };
      if (action.startsWith('label_'))
        return { outcome: 'labels', place: placeOf(item), since: updatedAt - LABEL_LAG_MS };
      const change = STATE_CHANGES.get(action);
      if (!change) return IGNORED_ACTION;
      // A deleted issue's last update may be from before its session began, which would make this close look stale.
      const at = action === 'deleted' ? now : Math.max(updatedAt, closedAt);
      const merged = change === 'closed' && issue.merged;
      return {
        outcome: 'event',
        event: { item, ticket, origin, actor: sender, at, type: 'state', change: merged ? 'merged' : change },
      };
    },
  };
}
