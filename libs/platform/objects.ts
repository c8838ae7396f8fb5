import { z } from 'zod';
import type {
  AssignmentEvent,
  CommentEdit,
  CommentEvent,
  Happening,
  LabelEvent,
  StateEvent,
  TicketEdit,
} from '../domain/inbox/ticket-events.ts';
import type { Actor } from '../domain/work-item.ts';
import type { Change, Remark } from './tracker.ts';

// Fields that the platforms' objects have in common.

export const idSchema = z.union([z.number(), z.bigint(), z.string().regex(/^\d+$/)]).transform(String);

export const timeSchema = z
  .string()
  .transform((text) => Date.parse(text))
  .pipe(z.number());

export const textSchema = z
  .string()
  .nullish()
  .transform((text) => text ?? '');

/** An owner or a repository. These go into paths. */
export const nameSchema = z.string().regex(/^(?!\.\.?$)[\w.-]{1,100}$/);

/** These go into our own words. */
export const loginSchema = z.string().regex(/^[\w.[\] -]{1,100}$/);

/** A remark on the ticket of a happening. Its time stands in for one that the remark lacks. */
export function commentEvent({ item, ticket, origin, at }: Omit<Happening, 'actor'>, remark: Remark): CommentEvent {
  const { kind, id, nodeId, url = item.url, author, createdAt, updatedAt = createdAt, ...said } = remark;
  const happening = { item, ticket, origin, actor: author, at: createdAt || at };
  // An inline comment is updated when its review is submitted.
  const isEdited = (kind === 'issue-comment' && createdAt > 0 && updatedAt > createdAt) || undefined;
  return { ...happening, ...said, type: 'comment', comment: { kind, id, nodeId, url }, isEdited };
}

/** `happening.actor` made the edit. Its time stands in for one that the remark lacks. */
export function commentEdit(happening: Happening, remark: Remark, isDeleted = false): CommentEdit {
  const { actor, at } = happening;
  // A deletion bears no time, and nothing can have followed it.
  const editedAt = isDeleted ? Math.max(at, remark.updatedAt ?? 0) : (remark.updatedAt ?? at);
  return {
    ...commentEvent(happening, remark),
    type: 'comment-edit',
    actor,
    author: remark.author,
    at: editedAt,
    isDeleted,
  };
}

const changesSchema = z.object({ title: z.unknown().optional(), body: z.unknown().optional() }).catch({});

/** From the `changes` of a webhook, which may be about neither. */
export function ticketEdit(happening: Happening, changes: unknown): TicketEdit | undefined {
  const { title, body } = changesSchema.parse(changes);
  const parts = [...(title ? (['title'] as const) : []), ...(body ? (['description'] as const) : [])];
  return parts.length > 0 ? { ...happening, type: 'ticket-edit', parts } : undefined;
}

/** One bot may sign a review with one login and its inline comments with another, so each part is given all of them. */
export function withAllLogins(author: Actor | undefined, others: readonly (Actor | undefined)[]): Actor | undefined {
  if (!author?.isBot) return author;
  const logins = others.flatMap((other) => (other?.id === author.id ? [other.login, ...(other.aliases ?? [])] : []));
  return { ...author, aliases: [...new Set(logins)].filter((login) => login !== author.login) };
}

/** None for a change that means nothing to a session. The action in its origin is the one that a webhook would have. */
export function changeEvents(
  { item, ticket, origin }: Omit<Happening, 'actor' | 'at'>,
  change: Change,
): (LabelEvent | StateEvent | AssignmentEvent)[] {
  const happening = (action: string): Happening => ({
    item,
    ticket,
    origin: { ...origin, action },
    actor: change.actor,
    at: change.at,
  });
  if (change.type === 'title') return [];
  if (change.type === 'assignment')
    return [{ ...happening('assigned'), type: 'assignment', assignee: change.assignee }];
  if (change.type === 'state')
    return [{ ...happening(change.change.replace('merged', 'closed')), type: 'state', change: change.change }];
  const { label, present } = change;
  return [{ ...happening(present ? 'labeled' : 'unlabeled'), type: 'label', label, present }];
}
