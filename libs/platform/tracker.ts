import type { FoundTicket, StateEvent, ThreadComment, TicketEvent } from '../domain/inbox/ticket-events.ts';
import type { ChecksRequest } from '../domain/lookup.ts';
import type { LabelChange } from '../domain/process/state.ts';
import type { Actor, Attachment, Code, CommentLink, Origin, Place, Ref, RepositoryName } from '../domain/work-item.ts';
import type { Failure } from './errors.ts';
import type { People } from './people.ts';

/** No request takes longer, so an act that began this long ago is over. */
export const REQUEST_TIMEOUT_MS = 10_000;

/** An entry can show up in a listing a little after the time that it bears. */
export const OVERLAP_MS = 120_000;

/** A ticket as it was read. Times are by its platform's clock. */
export interface SeenTicket extends FoundTicket {
  author?: Actor;
  createdAt: number;
  updatedAt: number;
  closedAt?: number;
  commentCount?: number;
}

/** A conversation comment, a review or an inline comment. */
export interface Remark extends Omit<ThreadComment, 'pull'> {
  url?: string;
  reviewId?: string;
  isByCollaborator?: boolean;
}

export type Change = { id: string; at: number; actor?: Actor } & (
  | { type: 'label'; label: string; present: boolean }
  | { type: 'state'; change: StateEvent['change'] }
  | { type: 'assignment'; assignee: Actor }
  | { type: 'title'; from: string }
);

/** `unreadable` may be no more than a token that has lost a permission. */
export type Absence = 'deleted' | 'transferred' | 'unreadable';

export type Translation =
  | { outcome: 'event'; event: TicketEvent }
  /** It only says where to look. With `isPass` it is no news for an agent, but may be for a status comment. */
  | { outcome: 'checks'; request: ChecksRequest; edit?: TicketEvent; isPass?: boolean }
  /** It does not say which label changed, or who was assigned. */
  | { outcome: 'labels'; place: Place; since: number }
  | { outcome: 'ignored'; reason: 'ignored-action' | 'no-work-item' };

/** Names, in lower case. The signature is an HMAC-SHA256 of the body, in hex, after `signaturePrefix`. */
export interface WebhookHeaders {
  event: string;
  delivery: string;
  signature: string;
  signaturePrefix: string;
}

export interface WebhookProtocol {
  headers: WebhookHeaders;
  /** Those of a fork of the platform that sends the same payloads. */
  forkHeaders?: WebhookHeaders;
  /** It sends another platform's headers too, whose people are not the same. */
  passesForOthers?: true;
  /** Throws a ZodError when a field that we need is missing. */
  translate(payload: Record<string, unknown>, origin: Origin, now: number): Translation;
}

export type Listing = 'tickets' | 'changes' | 'comments' | 'pulls' | 'inline';

export interface Gap {
  listing: Listing;
  failure: Failure;
  /** Where its news begin. */
  since: number;
  /** The remarks' node ids, or the changes' ids, that are later than that and yet no news. */
  known?: string[];
}

/** What has happened in a repository since a bookmark. Anything may be listed again. */
export interface News {
  /** For the next poll. It is stored as JSON. */
  bookmark: unknown;
  /** Those that changed. Each is at least as new as the comments on it. */
  tickets: SeenTicket[];
  /** Whatever was opened before this has been dealt with. */
  openedSince: number;
  changes: { ticket: SeenTicket; change: Change }[];
  /** New ones only: an edit must not run a command again. */
  remarks: { number: number; remark: Remark }[];
  /** Those that have been updated since they were written. */
  edits: { number: number; remark: Remark }[];
  /** The pull requests that may have new reviews or checks, and since when. */
  pulls: { changed: SeenTicket[]; since: number };
  /** No listing announces a deletion, so this says whether one is possible. */
  mayHaveLostTickets: boolean;
  /** The listings that failed. The bookmark has not moved for them, so a later poll has what they held. */
  gaps: Gap[];
}

/** One look at one repository. */
export interface RepositoryPoll {
  code: Code;
  /** What `listOpen` costs. */
  pagesOfOpenTickets: number;
  /** A bookmark of another repository, which had this name before, is not used. Without one, the news begin at `from`. */
  readNews(from: number | undefined): Promise<News>;
  readTicket(number: number): Promise<SeenTicket | Absence>;
  /** It may list more than those with the label. */
  listOpen(label?: string): Promise<SeenTicket[]>;
}

/** What requests have cost. */
export interface Spending {
  requests: number;
  /** Against the hourly quota. */
  charged: number;
  /** As it was last reported, and by our clock. Absent on a server whose limits are off. */
  quota?: { remaining: number; limit: number; resetAt: number; perMinute: number };
  /** How long the platform asks us to wait before we poll the same thing again, or 0. */
  leastPauseMs: number;
}

/** Without a `comment`, to the description. */
export interface AttachedTo {
  place: Place;
  comment?: Pick<CommentLink, 'kind' | 'id'>;
}

export type Rank = 'urgent' | 'notice' | 'announcement' | 'reaction';

/** `giveBack` is for a request that failed, so that retries during an outage do not use up the budget. */
export type Reservation =
  { outcome: 'granted'; giveBack(): Promise<unknown> } | { outcome: 'paused' | 'spent'; until: number };

/** Tickets, comments and people. A failed request throws a `PlatformError`. What a platform lacks is left out. */
export interface Tracker {
  webhook: WebhookProtocol;
  people: People;
  poll(name: Pick<RepositoryName, 'owner' | 'repo'>, bookmark: unknown): Promise<RepositoryPoll>;
  /** Whether comments or pull requests have changed since a poll's bookmark. It asks only where `same` is not charged. */
  glance?(bookmark: unknown): Promise<'changed' | 'same' | 'not-free'>;
  /** Of this connection, its code host included, since the last call. Undefined if it has sent nothing. */
  takeSpending?(): Spending | undefined;

  /** Turns a name into a work item, with the ids that identify it. */
  findTicket(ref: Ref): Promise<SeenTicket>;
  /** The conversation, oldest first. With `since`, it may leave out what has not changed since then. */
  readComments(place: Place, since?: number): Promise<Remark[]>;
  /** Oldest first. */
  readChanges(place: Place): Promise<Change[]>;
  /** The description as it stood before `at`. Undefined from a server that does not say. */
  readDescription?(
    place: Place,
    at: number,
  ): Promise<{ outcome: 'unchanged' | 'lost' } | { outcome: 'earlier'; text: string } | undefined>;

  /** The last edit of a comment, or without one of the description. Undefined from a server that does not say. */
  readLastEdit?(place: Place, comment?: CommentLink): Promise<{ editor?: Actor; at: number } | 'never' | undefined>;
  /** For a platform without `readLastEdit`: everyone but us who may edit others' words there. It may list more. */
  listEditors?(place: Place): Promise<Actor[]>;
  /** A comment's text after each edit, oldest first. Undefined unless the whole history is known. */
  readRevisions?(
    place: Place,
    comment: Pick<Remark, 'nodeId'>,
  ): Promise<{ editor?: Actor; body: string }[] | undefined>;
  /** It is never repeated behind the caller's back. */
  post(place: Place, body: string): Promise<Remark>;
  /** Gives a conversation comment of ours another text. Throws a 404 if it has been deleted. */
  edit?(place: Place, commentId: string, body: string): Promise<void>;
  /** Its content, as a stream that `signal` ends. Throws for one that is not on this platform, whatever its address says. */
  download?(attachment: Attachment, on: AttachedTo, signal: AbortSignal): Promise<Response>;
  /** On the comment, or without one on the ticket. A repeat does nothing. */
  react(place: Place, comment: CommentLink | undefined, emoji: string): Promise<void>;
  /** By name, and safe to repeat. Replacing the whole list would undo a label that somebody added meanwhile. */
  changeLabels(change: Omit<LabelChange, 'ref'>): Promise<void>;
  /** Takes room for one comment or reaction, from a budget that all replicas share. */
  reserve?(rank: Rank): Promise<Reservation>;
}
