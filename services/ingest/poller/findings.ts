import type { Happening, StateEvent, TicketEvent } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Actor, CommentLink, WorkItem } from '../../../libs/domain/work-item.ts';
import { commentOn } from '../payloads/comment-event.ts';
import { type Comment, type Issue, type Repository, toTicket, toWorkItem } from '../payloads/objects.ts';
import type { IssueEvent } from './feeds.ts';

const WEBHOOK_NAMES: Record<CommentLink['kind'], [event: string, action: string]> = {
  'issue-comment': ['issue_comment', 'created'],
  review: ['pull_request_review', 'submitted'],
  'review-comment': ['pull_request_review_comment', 'created'],
};

/** What one poll of a repository has found, as the events that its webhooks would have been. */
export class Findings {
  readonly repository: Repository;
  /** Open pull requests whose checks deserve a look. */
  readonly pullsToCheck = new Set<number>();
  readonly #events: TicketEvent[] = [];

  constructor(repository: Repository) {
    this.repository = repository;
  }

  comment(issue: Issue, kind: CommentLink['kind'], comment: Comment): void {
    if (comment.state?.toLowerCase() === 'pending') return;
    const [event, action] = WEBHOOK_NAMES[kind];
    const happening = this.#happening(issue, `comment-${comment.node_id}`, action, comment.user, Date.now());
    this.#events.push(commentOn({ ...happening, origin: { ...happening.origin, event } }, kind, comment));
  }

  change(issue: Issue, { id, event, actor, created_at, label }: IssueEvent): void {
    const happening = this.#happening(issue, `event-${id}`, event === 'merged' ? 'closed' : event, actor, created_at);
    if (label && (event === 'labeled' || event === 'unlabeled'))
      this.#events.push({ ...happening, type: 'label', label: label.name, present: event === 'labeled' });
    else if (event === 'closed' || event === 'merged' || event === 'reopened')
      this.#events.push({ ...happening, type: 'state', change: event });
  }

  state(issue: Issue, change: StateEvent['change'], at: number, actor?: Actor): void {
    this.#events.push({
      ...this.#happening(issue, `${change}-${issue.number}`, change, actor, at),
      type: 'state',
      change,
    });
  }

  /** Nothing is left to read of the ticket, so `item` is what we knew of it. */
  removal(item: WorkItem, action: 'deleted' | 'transferred'): void {
    const origin = { source: 'poll', deliveryId: `poll-${action}-${item.number}`, event: 'issues', action } as const;
    const ticket = { body: '', labels: [], open: false };
    this.#events.push({ type: 'state', change: 'closed', item, ticket, origin, at: Date.now() });
  }

  /** By time. Within a second, labels come before comments, and a close that still stands comes after them. */
  inOrder(): TicketEvent[] {
    const rank = (event: TicketEvent): number => {
      if (event.type === 'comment') return 1;
      return event.type === 'state' && !event.ticket.open && !event.change.endsWith('opened') ? 2 : 0;
    };
    const id = (event: TicketEvent): number => (event.type === 'comment' ? Number(event.comment.id) : 0);
    return this.#events.toSorted((a, b) => a.at - b.at || rank(a) - rank(b) || id(a) - id(b));
  }

  #happening(issue: Issue, id: string, action: string, actor: Actor | undefined, at: number): Happening {
    const item = toWorkItem(this.repository, issue);
    const event = item.kind === 'pull' ? 'pull_request' : 'issues';
    const origin = { source: 'poll', deliveryId: `poll-${id}`, event, action } as const;
    return { item, ticket: { ...toTicket(issue), readLater: true }, origin, actor, at };
  }
}
