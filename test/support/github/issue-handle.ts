import * as changes from './changes.ts';
import { type Comment, type Issue, issueUrl, type Time, TOKEN_USER, timestamp, type World } from './model.ts';
import type { Delivery, Sent, Webhooks } from './webhooks.ts';

export interface ActOptions {
  by?: string;
  at?: Time;
  /** With `false` nothing is sent and the status is 0; `github.deliver` can send the delivery later. */
  webhook?: boolean;
}

export type IssueHandle = ReturnType<typeof issueHandle>;

/** An issue as people use it. An action changes the model at once, before its promise settles. */
export function issueHandle(world: World, webhooks: Webhooks, issue: Issue) {
  const act = ({ by = TOKEN_USER, at }: ActOptions = {}): changes.Act => ({ world, issue, by, at: timestamp(at) });
  const send = async (delivery: Delivery, { webhook = true }: ActOptions = {}): Promise<Sent> =>
    webhook ? webhooks.deliver(delivery) : { status: 0, body: '', delivery };

  return {
    id: issue.id,
    nodeId: issue.nodeId,
    number: issue.number,
    comments: issue.comments,
    reactions: issue.reactions,
    get ref(): string {
      return `github:${issue.repo.fullName}#${issue.number}`;
    },
    get title(): string {
      return issue.title;
    },
    get body(): string {
      return issue.body ?? '';
    },
    get url(): string {
      return issueUrl(issue);
    },
    /** The comments made through the API. */
    posted: (): Comment[] => issue.comments.filter(({ via }) => via === 'api'),

    async comment(body: string, options?: ActOptions): Promise<Sent & { comment: Comment }> {
      const { comment, delivery } = changes.addComment(act(options), body, 'web');
      return { ...(await send(delivery, options)), comment };
    },
    editComment: (comment: Comment, body: string, options?: ActOptions) =>
      send(changes.editComment(act({ by: comment.author, ...options }), comment, body), options),
    deleteComment: (comment: Comment, options?: ActOptions) =>
      send(changes.deleteComment(act({ by: comment.author, ...options }), comment), options),
    label: (name: string, options?: ActOptions) => send(changes.addLabel(act(options), name), options),
    unlabel: (name: string, options?: ActOptions) => send(changes.removeLabel(act(options), name), options),
    assign: (login: string, options?: ActOptions) => send(changes.assign(act(options), login), options),
    close: (options?: ActOptions) => send(changes.closeIssue(act(options)), options),
    reopen: (options?: ActOptions) => send(changes.reopenIssue(act(options)), options),
    /** Deletes it, with no webhook. */
    vanish(): void {
      issue.repo.issues.delete(issue.number);
      for (const { id } of issue.comments) issue.repo.issueComments.delete(id);
    },
    deleteOriginalText(): void {
      Object.assign(issue.revisions?.at(-1) ?? {}, { deletedAt: timestamp(), diff: null });
    },
    edit: (fields: { title?: string; body?: string }, options?: ActOptions) =>
      send(changes.editIssue(act(options), fields), options),
  };
}
