import { settingsFor } from '../../../libs/config/settings.ts';
import { authorOf, isEarlier, isHeard, mayAskForStart } from '../../../libs/domain/hearing.ts';
import type { Happening } from '../../../libs/domain/inbox/ticket-events.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { textOf } from '../../../libs/domain/ticket-text.ts';
import { digestOf } from '../../../libs/domain/versions.ts';
import { type Actor, type CommentLink, workItemId } from '../../../libs/domain/work-item.ts';
import { commentEdit, commentEvent } from '../../../libs/platform/objects.ts';
import { platformOf } from '../../../libs/platform/registry.ts';
import type { News, Remark, SeenTicket } from '../../../libs/platform/tracker.ts';
import { findSession } from '../../../libs/store/links.ts';
import { readSeen, repeatKeys } from '../../../libs/store/seen.ts';
import { readVersions } from '../../../libs/store/versions.ts';
import { isMarked } from '../../../libs/text/marker.ts';
import { happening, type Survey } from './survey.ts';

const MOST_WAITING = 200;
/** An edit's webhook says who made it, so it goes first. A listing has the edit for longer than this. */
const WEBHOOK_GRACE_MS = 6000;

/** Listings show that a text has changed, but not who changed it. That costs a request, so it is asked only where it matters. */
export async function findEdits(survey: Survey, news: News): Promise<void> {
  for (const { number, remark } of news.edits)
    await survey.attempt(() => findCommentEdit(survey, number, remark), number, 'everything');
  for (const { number, record } of survey.target.watched) {
    const isIt = ({ item }: SeenTicket): boolean =>
      workItemId(item) === workItemId(record.item) && item.number === number;
    const ticket = news.tickets.findLast(isIt);
    if (ticket && digestOf(textOf(ticket, 'description')) !== record.session?.versions?.description?.digest)
      await survey.attempt(() => findDescriptionEdit(survey, ticket), number);
    const changed = news.tickets.findLast(({ item }) => item.number === number);
    if (changed) await survey.attempt(() => findDeletions(survey, changed, record), number);
    // An earlier rename must not lend its author to a later one's words.
    const renamed = news.changes.findLast((each) => each.change.type === 'title' && isIt(each.ticket));
    if (!renamed) continue;
    const { id, actor, at } = renamed.change;
    // The ticket may have been read just before the rename, so the same change with another title is news.
    survey.events.push({
      ...happening(renamed.ticket, `event-${id}-${digestOf(renamed.ticket.item.title)}`, 'edited'),
      type: 'ticket-edit',
      parts: ['title'],
      actor,
      at,
    });
  }
}

async function findCommentEdit(survey: Survey, number: number, remark: Remark): Promise<void> {
  const { store, config } = survey.context;
  const settings = settingsFor(config(), survey.target);
  // A status comment changes all the time, and reading its ticket is charged.
  const ticket = isMarked(remark.body) ? undefined : await survey.ticket(number);
  if (!ticket) return;
  const found = happening(ticket, `edit-${remark.nodeId}`, 'edited');
  const edit = commentEdit({ ...found, actor: remark.author }, remark);
  if (!isHeard(edit, settings) || (await readSeen(store, repeatKeys(edit))).size > 0) return;
  if (!mayAskForStart(commentEvent(found, remark), settings) && !(await findSession(store, ticket.item))) return;
  const made = await whoEdited(survey, ticket, edit, edit.comment);
  if (made) survey.events.push({ ...edit, ...made });
}

async function findDescriptionEdit(survey: Survey, ticket: SeenTicket): Promise<void> {
  const made = await whoEdited(survey, ticket, { actor: authorOf(ticket.ticket), at: ticket.updatedAt });
  const found = happening(ticket, `edit-${digestOf(ticket.ticket.body)}`, 'edited');
  if (made) survey.events.push({ ...found, ...made, type: 'ticket-edit', parts: ['description'] });
}

/** No listing shows a deletion, so the comments that still wait are looked for in the thread. */
async function findDeletions(survey: Survey, ticket: SeenTicket, { item, session }: WorkItemRecord): Promise<void> {
  if (!session) return;
  const waiting = (await survey.context.lanes.outbox(session.runner).list(workItemId(item), MOST_WAITING))
    .map(({ payload }) => payload)
    .filter(
      ({ kind, place, comment }) =>
        kind === 'comment' && comment?.kind === 'issue-comment' && workItemId(place) === workItemId(ticket.item),
    )
    // A listing may not have the newest yet.
    .filter(({ writtenAt, isDeleted }) => !isDeleted && isEarlier(writtenAt, ticket.updatedAt));
  if (waiting.length === 0) return;
  const thread = await survey.tracker.readComments(ticket.item);
  // Only a thread that is known to be whole proves that a comment is gone.
  if (thread.length !== ticket.commentCount) return;
  const versions = await readVersions(survey.context.store, workItemId(item));
  for (const { comment, author, writtenAt } of waiting) {
    if (!comment || thread.some(({ nodeId }) => nodeId === comment.nodeId)) continue;
    // The earliest time that it can have, so that it comes before a resume.
    const at = Math.max(writtenAt, versions[comment.nodeId]?.at ?? 0);
    const found = happening(ticket, `deletion-${comment.nodeId}`, 'deleted');
    survey.events.push({
      ...found,
      type: 'comment-edit',
      comment,
      author,
      actor: author,
      at,
      body: '',
      isDeleted: true,
    });
  }
}

/** Where the platform does not say, the author stands in for the editor. It never names a bot. */
async function whoEdited(
  { tracker, context }: Survey,
  { item }: SeenTicket,
  { actor, at }: Pick<Happening, 'actor' | 'at'>,
  comment?: CommentLink,
): Promise<{ actor?: Actor; at: number; couldBe?: Actor[] } | undefined> {
  const last = await tracker.readLastEdit?.(item, comment);
  if (last === 'never') return undefined;
  if (last) return { actor: last.editor ?? (actor?.isBot ? actor : undefined), at: last.at };
  if (!tracker.listEditors) return { actor, at };
  const now = Date.now() + Number((await context.store.clocks.get(item.provider)) ?? 0);
  if (platformOf(item).webhook(context.config()).enabled && now - at < WEBHOOK_GRACE_MS) return undefined;
  return { actor, at, couldBe: await tracker.listEditors(item) };
}
