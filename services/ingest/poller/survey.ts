import { isSince } from '../../../libs/domain/hearing.ts';
import type {
  FoundTicket,
  Happening,
  HistoryEvent,
  StateEvent,
  TicketEvent,
} from '../../../libs/domain/inbox/ticket-events.ts';
import { type Actor, type CommentLink, workItemId } from '../../../libs/domain/work-item.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import type { PullRequests } from '../../../libs/platform/code-host.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { type Failure, failureOf, ifThere, stopsEverything } from '../../../libs/platform/errors.ts';
import { changeEvents, commentEvent } from '../../../libs/platform/objects.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { Change, Remark, RepositoryPoll, SeenTicket, Tracker } from '../../../libs/platform/tracker.ts';
import type { Target } from './targets.ts';

/** What the log calls each, whichever way it came in. */
const WEBHOOK_NAMES: Record<CommentLink['kind'], [event: string, action: string]> = {
  'issue-comment': ['issue_comment', 'created'],
  review: ['pull_request_review', 'submitted'],
  'review-comment': ['pull_request_review_comment', 'created'],
};

/** What of a ticket must wait for something that could not be read. A close would end the session that it is for. */
type Hold = 'everything' | 'close';

/** One poll of one repository, in the making. */
export class Survey {
  readonly tracker: Tracker;
  readonly pulls: PullRequests | undefined;
  /** What it has found, as the events that webhooks would have been. */
  readonly events: TicketEvent[] = [];
  readonly histories: HistoryEvent[] = [];
  /** Open pull requests whose checks deserve a look. */
  readonly pullsToCheck = new Set<number>();
  /** The tickets read so far. Undefined for one that is gone. */
  readonly tickets = new Map<number, SeenTicket | undefined>();
  /** What could not be read. A later poll asks again. */
  readonly failures: Failure[] = [];
  readonly #held = new Map<number, Hold>();

  constructor(
    readonly context: Connected,
    readonly target: Target,
    readonly poll: RepositoryPoll,
    /** The tickets that have been reported as gone. */
    readonly gone: Set<number>,
  ) {
    this.tracker = context.platforms.tracker(target);
    this.pulls = context.platforms.codeHost(poll.code).pulls;
  }

  /** Reads one part. If that fails the others go on, but for what it holds up of its own ticket. Parts may nest. */
  async attempt(read: () => Promise<unknown>, ticket?: number, hold: Hold = 'close'): Promise<'read' | 'failed'> {
    const failedBefore = this.failures.length;
    try {
      await read();
      return this.failures.length === failedBefore ? 'read' : 'failed';
    } catch (thrown) {
      const failure = failureOf(thrown);
      if (stopsEverything(failure)) throw thrown;
      this.failures.push(failure);
      if (ticket !== undefined && this.#held.get(ticket) !== 'everything') this.#held.set(ticket, hold);
      return 'failed';
    }
  }

  holds(ticket: number): Hold | undefined {
    return this.#held.get(ticket);
  }

  isHeld(event: TicketEvent | HistoryEvent): boolean {
    const hold = this.holds(event.item.number);
    return hold === 'everything' || (hold === 'close' && event.type === 'state' && !event.change.endsWith('opened'));
  }

  /** Some ticket's news have not all been accepted, so they must be listed again. */
  get hasHeld(): boolean {
    return this.#held.size > 0;
  }

  /** One that is gone is reported and passed over, so that it holds up no other. If that is certain, its session closes. */
  async ticket(number: number): Promise<SeenTicket | undefined> {
    if (this.tickets.has(number)) return this.tickets.get(number);
    const found = await this.poll.readTicket(number);
    this.tickets.set(number, typeof found === 'object' ? found : undefined);
    if (typeof found === 'object') {
      this.gone.delete(number);
      return found;
    }
    const place = { ...this.poll.code, number };
    const item = this.target.watched.find(({ record }) => workItemId(record.item) === workItemId(place))?.record.item;
    if (item && found !== 'unreadable') {
      const ticket = { body: '', labels: [], open: false };
      this.events.push({
        ...happening({ item, ticket }, `${found}-${number}`, found),
        type: 'state',
        change: 'closed',
      });
    }
    if (!this.gone.has(number)) {
      this.gone.add(number);
      const error = found === 'unreadable' ? 'it was deleted or moved, or the token cannot read it' : `it was ${found}`;
      const fields = { source: 'poll', work_item: formatRef(place), error, will_retry: false };
      await this.context.audit.alone(auditEvent('poll.item_error', fields));
    }
    return undefined;
  }

  async readComments(ticket: SeenTicket, since?: number): Promise<Remark[]> {
    return ticket.commentCount === 0 ? [] : ((await ifThere(this.tracker.readComments(ticket.item, since))) ?? []);
  }

  /** Their inline comments are fetched when they are routed. */
  async readReviews(pull: SeenTicket, since: number): Promise<TicketEvent[]> {
    const reviews = (pull.item.kind === 'pull' && (await ifThere(this.pulls?.listReviews(pull.item)))) || [];
    const replies = (reviews.length > 0 && (await ifThere(this.pulls?.listReplies?.(pull.item)))) || [];
    return [...reviews, ...replies].flatMap((said) => (isSince(said.createdAt, since) ? remarkFound(pull, said) : []));
  }

  async listOpenPulls(): Promise<SeenTicket[]> {
    return (await ifThere(this.pulls?.listOpen(this.poll.code))) ?? [];
  }
}

export function happening({ item, ticket }: FoundTicket, id: string, action?: string): Happening {
  const origin = {
    source: 'poll',
    deliveryId: `poll-${id}`,
    event: item.kind === 'pull' ? 'pull_request' : 'issues',
    action,
  };
  return { item, ticket, origin, at: Date.now() };
}

export function remarkFound(ticket: FoundTicket, remark: Remark): TicketEvent {
  const [event, action] = WEBHOOK_NAMES[remark.kind];
  const found = happening(ticket, `comment-${remark.nodeId}`, action);
  return commentEvent({ ...found, origin: { ...found.origin, event } }, remark);
}

export function changeFound(ticket: FoundTicket, change: Change): TicketEvent[] {
  return changeEvents(happening(ticket, `event-${change.id}`), change);
}

export function stateFound(ticket: FoundTicket, change: StateEvent['change'], at: number, actor?: Actor): TicketEvent {
  return { ...happening(ticket, `${change}-${ticket.item.number}`, change), type: 'state', change, at, actor };
}

/** By time. Within a second, labels come before comments, and a close that still stands comes after them. */
export function inOrder(events: readonly TicketEvent[]): TicketEvent[] {
  const rank = (event: TicketEvent): number => {
    if (event.type === 'comment') return 1;
    return event.type === 'state' && !event.ticket.open && !event.change.endsWith('opened') ? 2 : 0;
  };
  const id = (event: TicketEvent): number => (event.type === 'comment' ? Number(event.comment.id) : 0);
  return events.toSorted((a, b) => a.at - b.at || rank(a) - rank(b) || id(a) - id(b));
}
